// Exact products of 8-bit integers, for the operators that quantise their inputs as they run.
#pragma once

#include "ops/dense/window.hpp"

namespace ingot::translator {

/// int8 or uint8 values, with parameters that broadcast to their product. The zero point may be absent.
struct QuantizedTensor {
  Value values;
  Value scale;
  Value zero;
};

/// As DynamicQuantizeLinear does it.
QuantizedTensor quantize_dynamically(Value x);

/// The values less their zero points, which may differ along `axis`.
Value centered(Value values, Value zero, int64_t axis, DType dtype);

/// The integer layer for a product or convolution of `values`, if its weights are known and its zero point is one
/// number.
Value as_integer_layer(Value exact, const Window& window, Value values, Value zero);

/// In int32.
Value matmul_integer(Value a, Value b, Value a_zero, Value b_zero);
/// The same times both scales, in float32.
Value scaled_product(const QuantizedTensor& a, const QuantizedTensor& b);

} // namespace ingot::translator
