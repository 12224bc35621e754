// Operators that the user declares in JSON files and implements in C++.
#pragma once

#include <filesystem>

#include "frontend/onnx/call.hpp"

namespace ingot::translator {

/// By domain and name.
using CustomRules = std::map<std::pair<std::string, std::string>, Operators::Rule>;

CustomRules read_custom_operators(const std::vector<std::string>& files);

/// The headers that a file of declarations names, as they would lie beside it.
std::vector<std::filesystem::path> custom_operator_headers(const std::filesystem::path& file);

} // namespace ingot::translator
