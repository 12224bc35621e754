// How integer layers pass the quantisation of their results.
#pragma once

#include "ops/integer/integer_ops.hpp"

namespace ingot::translator {

inline std::string quantization_text(const OutputQuantization& result) {
  if (result.lowest == INT8_MIN && result.highest == INT8_MAX) return text("OutputQuantization{{{}}}", result.zero);
  return text("OutputQuantization{{{}, {}, {}}}", result.zero, result.lowest, result.highest);
}

} // namespace ingot::translator
