// When a weight below the least normal float may count as zero.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Whether such weights are lost in the rounding of a layer that multiplies `activations` by `weights`. They are not if
/// all the weights are minute, nor in a first layer, where one feature may be infinite or 1e38.
bool tolerates_underflow(Value activations, const Tensor& weights);

} // namespace ingot::translator
