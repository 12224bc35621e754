// Finding the int8 codes behind float values, and computing those of a result without going through floats.
#pragma once

#include "ops/integer/integer_ops.hpp"
#include "ops/integer/quantize.hpp"

namespace ingot::translator {

struct Coded {
  Value codes; ///< int8
  Quantization quantization;
};

/// If `x` is dequantised codes that have at most been moved about since, the codes that it stands for.
std::optional<Coded> codes_behind(Value x);

/// Quantises `x` to int8 with integer layers alone, or gives no value.
Value codes_for(Value x, Quantization quantization);

/// The maximum over windows of int8 codes.
Value integer_max_pool(Value codes, const Window& window);

/// The elements of a constant, quantised or not.
std::optional<Tensor> known_reals(Value x);

} // namespace ingot::translator
