// --package web: an ES module with TypeScript types, over a model that is built for WebAssembly.
#pragma once

#include "translate.hpp"

namespace ingot::translator {

/// By their paths from the package's root. Each mentions `mark`.
std::vector<GeneratedFile> web_package(const Translation& translation, const std::string& name,
                                       const std::string& mark);

} // namespace ingot::translator
