// --package: what makes a folder a library, a module or a component of a firmware platform, or of the web.
#pragma once

#include "translate.hpp"

namespace ingot::cli {

enum class Platform : uint8_t { arduino, zephyr, esp_idf, web };

/// In every package, the generated code and its headers lie in this folder.
constexpr const char* package_sources = "src";

/// The manifests and the example, by their paths from the package's root.
std::vector<translator::GeneratedFile> package_files(Platform platform, const std::string& name,
                                                     const translator::Translation& translation);

/// Whether a file is one of those for the model, from any release.
bool is_package_file(std::string_view contents, const std::string& name);

/// How a project takes in the package at `folder`.
std::string package_advice(Platform platform, const std::string& name, const std::string& folder);

} // namespace ingot::cli
