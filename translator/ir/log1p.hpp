#pragma once

#include "ir/builder.hpp"

namespace ingot::translator {

/// log(1 + x), also where x is tiny. The quotient makes up for what the sum loses to rounding.
inline Value log1p(Value x) {
  const Value sum = x + 1;
  return where(equal(sum, 1), x, log(sum) * where(x < 1, x / (sum - 1), 1));
}

} // namespace ingot::translator
