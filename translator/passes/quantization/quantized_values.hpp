// Finding the int8 values behind float values, and computing those of a result without going through floats.
#pragma once

#include "ops/integer/integer_ops.hpp"
#include "ops/integer/quantize.hpp"

namespace ingot::translator {

struct QuantizedValue {
  Value values; ///< int8
  Quantization quantization;
};

/// If `x` is dequantised values that have at most been moved about since, the quantised values that it stands for.
std::optional<QuantizedValue> quantized_behind(Value x);

/// Quantises `x` to int8 with integer layers alone, or gives no value.
Value quantize_in_integers(Value x, Quantization quantization);

/// The maximum over windows of int8 values.
Value integer_max_pool(Value values, const Window& window);

/// The elements of a constant, quantised or not.
std::optional<Tensor> known_reals(Value x);

} // namespace ingot::translator
