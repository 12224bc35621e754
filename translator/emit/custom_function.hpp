// The user's function behind a custom operator, as one layer calls it.
#pragma once

#include <string>
#include <vector>

namespace ingot::translator {

struct CustomFunction {
  std::string header;
  std::string name;
  std::vector<std::string> parameter_types;
};

/// What a --portable model calls in the place of its custom function of this number.
inline std::string custom_wrapper_name(size_t number) { return "call_custom_" + std::to_string(number); }

} // namespace ingot::translator
