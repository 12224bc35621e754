// Operators that the user declares in JSON files and implements in C++.
#pragma once

#include "import/call.hpp"

namespace ingot::translator {

/// By domain and name.
using CustomRules = std::map<std::pair<std::string, std::string>, Operators::Rule>;

CustomRules read_custom_operators(const std::vector<std::string>& files);

} // namespace ingot::translator
