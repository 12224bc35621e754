// The quantisation operators. Those that compute are imported as their float operator between Dequantize and Quantize,
// so that one pass makes integer layers of them and of QDQ graphs alike.
#include "frontend/common/integer_products.hpp"
#include "frontend/onnx/ops/nn/window.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/integer/quantize.hpp"

namespace ingot::translator {
namespace {

Granularity granularity_of(const Call& c) { return {c.integer("axis", 1), c.integer("block_size", 0)}; }

std::optional<DType> chosen_type(const Call& c, const std::string& attribute) {
  return c.integer(attribute, 0) != 0 ? std::optional(c.dtype(attribute)) : std::nullopt;
}

Value quantize_linear(Call& c) {
  const DType to = chosen_type(c, "output_dtype").value_or(c.has_input(2) ? c[2].dtype() : DType::u8);
  return quantize(c[0], c[1], c.optional(2), to, granularity_of(c), c.flag("saturate", 1));
}

Datum dequantize_linear(Call& c) {
  Datum result = dequantize(c[0], c[1], c.optional(2), granularity_of(c));
  const DType meant = chosen_type(c, "output_dtype").value_or(c.declared_dtype(1));
  if (is_half(meant)) result.half = meant;
  return result;
}

Values dynamic_quantize_linear(Call& c) {
  const auto [quantized, scale, zero] = quantize_dynamically(c[0]);
  return {quantized, scale, zero};
}

Value convolve(const Call& c, Value x, Value weights, Value bias) {
  const Window window = read_window(c, x.shape(), read_taps(c, weights));
  return conv(channels_last(x), weights, bias, window, c.integer("group", 1));
}

enum class Channels : uint8_t { first, last };

Value qlinear_conv(const Call& c, Channels channels) {
  const bool is_last = channels == Channels::last;
  const Value bias = c.has_input(8) ? cast(c[8], DType::f32) * (reshape(c[1], {}) * c[4]) : Value{};
  const Value x = dequantize(is_last ? channels_first(c[0]) : c[0], c[1], c[2]);
  const Value sums = convolve(c, x, dequantize(c[3], c[4], c[5], {.axis = 0}), bias);
  const Value quantized = quantize(channels_first(sums), c[6], c[7], c[7].dtype());
  return is_last ? channels_last(quantized) : quantized;
}

/// Parameters of a matrix are one number, one for each position along `axis`, or of the matrices' rank.
Value dequantize_matrices(Value quantized, Value scale, Value zero, int64_t axis) {
  return scale.rank() > 1 ? dequantize_plainly(quantized, scale, zero)
                          : dequantize(quantized, scale, zero, {.axis = axis});
}

Value qlinear_matmul(Call& c) {
  const Value product = matmul(dequantize_matrices(c[0], c[1], c[2], -2), dequantize_matrices(c[3], c[4], c[5], -1));
  if (c[6].rank() > 1) return quantize_plainly(product, c[6], c[7], c[7].dtype());
  return quantize(product, c[6], c[7], c[7].dtype(), {.axis = -2});
}

Value conv_integer(Call& c) {
  // Doubles hold these sums exactly.
  const Value exact =
      convolve(c, centered(c[0], c.optional(2), 1, DType::f64), centered(c[1], c.optional(3), 0, DType::f64), Value{});
  const auto* plain = exact.from<Conv>();
  const Value sums = plain != nullptr && plain->window.rank() <= 2
                         ? as_integer_layer(exact, plain->window, channels_last(c[0]), c.optional(2))
                         : Value{};
  return channels_first(sums ? sums : cast(exact, DType::i32));
}

Value with_optional_bias(Value product, Value bias) { return bias ? product + bias : product; }

Value dynamic_quantize_matmul(Call& c) {
  return with_optional_bias(scaled_product(quantize_dynamically(c[0]), {c[1], c[2], c.optional(3)}), c.optional(4));
}

Value matmul_integer_to_float(Call& c) {
  return with_optional_bias(scaled_product({c[0], c[2], c.optional(4)}, {c[1], c[3], c.optional(5)}), c.optional(6));
}

} // namespace

void add_quantization_ops(Operators& ops) {
  for (const Since& domain : {since(10), microsoft()}) {
    ops.add("QuantizeLinear", domain, quantize_linear);
    ops.add("DequantizeLinear", domain, dequantize_linear);
  }
  ops.add("DynamicQuantizeLinear", since(11), dynamic_quantize_linear);
  ops.add("QLinearConv", since(10), [](Call& c) { return qlinear_conv(c, Channels::first); });
  ops.add("QLinearConv", microsoft(),
          [](Call& c) { return qlinear_conv(c, c.flag("channels_last", 0) ? Channels::last : Channels::first); });
  ops.add("QLinearMatMul", since(10), qlinear_matmul);
  ops.add("ConvInteger", since(10), conv_integer);
  ops.add("MatMulInteger", since(10), [](Call& c) { return matmul_integer(c[0], c[1], c.optional(2), c.optional(3)); });
  ops.add("MatMulInteger16", microsoft(), [](Call& c) {
    const DType sum = c[0].dtype() == DType::u16 && c[1].dtype() == DType::u16 ? DType::u32 : DType::i32;
    return matmul(cast(c[0], sum), cast(c[1], sum));
  });
  ops.add("DynamicQuantizeMatMul", microsoft(), dynamic_quantize_matmul);
  ops.add("MatMulIntegerToFloat", microsoft(), matmul_integer_to_float);
}

} // namespace ingot::translator
