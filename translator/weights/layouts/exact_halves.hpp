// Most language models are trained in 16 bits, and exporters widen their weights without adding to them.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// A float32 constant as bfloat16 or else float16, if that holds each element exactly. Any other value as it is.
Value in_exact_halves(Value x);

} // namespace ingot::translator
