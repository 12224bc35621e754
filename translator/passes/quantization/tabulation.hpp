// Elementwise functions of one quantised tensor, as tables.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// If `x` is made by maps from a single quantised tensor, the int8 values that `quantize` turns it into. The maps may
/// also read tables of that tensor, as in x * sigmoid(x) with a quantised sigmoid.
Value tabulated(Value x, const std::function<int32_t(double)>& quantize);

} // namespace ingot::translator
