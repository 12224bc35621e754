// Regular expressions as the tables of a deterministic automaton over the bytes of UTF-8.
#pragma once

#include "ir/tensor.hpp"

namespace ingot::translator {

/// As ingot/kernels/text/automaton.hpp describes them.
struct AutomatonTables {
  Tensor columns;
  Tensor moves;
};

AutomatonTables compile_pattern(const std::string& source);

/// The bytes of a character.
std::vector<int> utf8(int32_t code_point);

} // namespace ingot::translator
