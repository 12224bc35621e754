// The choice of a kernel for each family of primitives. Each adds the layer, and packs its weights.
#pragma once

#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "target/target.hpp"

namespace ingot::translator {

/// Gives no value if the product is best as it is, with its right operand unpacked.
Value select_matmul(const MatMul& product, Values inputs, const Target& target);

Value select_conv(const Conv& conv, Values inputs, const Target& target);

/// This takes the result of the primitive.

Value select_integer_conv(Value x, const Target& target);

} // namespace ingot::translator
