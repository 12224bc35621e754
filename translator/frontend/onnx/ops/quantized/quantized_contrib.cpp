// The quantised operators that ONNX Runtime's tools write in the domain com.microsoft.
#include "frontend/onnx/ops/nn/window.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/pool.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/integer/quantize.hpp"
#include "ops/reduction/normalize.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"

namespace ingot::translator {
namespace {

/// The input at `first`, with the scale and the zero point that follow it.
Value real_input(const Call& c, size_t first, int64_t axis = 0) {
  return dequantize(c[first], c[first + 1], c.optional(first + 2), {.axis = axis});
}

/// With the scale at `first`, and the zero point after it.
Value coded_result(const Call& c, Value reals, size_t first, DType fallback) {
  return quantize(reals, c[first], c.optional(first + 1), c.has_input(first + 1) ? c[first + 1].dtype() : fallback);
}

Operators::Rule unary(std::function<Value(const Call&, Value)> function) {
  return [function](Call& c) { return coded_result(c, function(c, real_input(c, 0)), 3, c[0].dtype()); };
}

Operators::Rule binary(MapOp op) {
  return [op](Call& c) {
    return coded_result(c, elementwise(op, {real_input(c, 0), real_input(c, 3)}), 6, c[0].dtype());
  };
}

Value quantized_average_pool(const Call& c, Value x) {
  const bool is_last = c.flag("channels_last", 0);
  const Value pixels = is_last ? x : channels_last(x);
  const Window window = read_window(c, channels_first(pixels).shape(), c.integers("kernel_shape"));
  // Unlike AveragePool, this counts what the last window of ceil_mode overhangs too.
  const Value means = c.flag("count_include_pad", 0)
                          ? pool(pixels, Pooling::sum, window) / static_cast<double>(window.tap_count())
                          : pool(pixels, Pooling::average, window);
  return is_last ? means : channels_first(means);
}

Value global_average_pool(const Call& c, Value x) {
  const int64_t first = c.flag("channels_last", 0) ? 1 : 2;
  return reduce(x, Fold::mean, axis_range(first, std::max(first, first + x.rank() - 2)));
}

Value softmax_of(const Call& c, Value x) {
  const int64_t axis = normalize_axis(c.integer("axis", -1), x.rank());
  if (c.integer("opset", 13) >= 13) return softmax(x, axis);
  const Shape rows{element_count(x.shape(), 0, axis), element_count(x.shape(), axis, x.rank())};
  return reshape(softmax(reshape(x, rows), 1), x.shape());
}

Value qlinear_concat(Call& c) {
  Values parts;
  for (size_t first = 2; first < c.input_count(); first += 3) parts.push_back(real_input(c, first));
  return coded_result(c, concat(parts, c.integer("axis")), 0, c[2].dtype());
}

Value qgemm(Call& c) {
  const bool transposes_b = c.flag("transB", 0);
  const Value a = real_input(c, 0);
  const Value b = real_input(c, 3, transposes_b ? 0 : 1);
  Value product = matmul(c.flag("transA", 0) ? transpose(a, {1, 0}) : a, transposes_b ? transpose(b, {1, 0}) : b);
  if (c.has_input(6)) product = product + cast(c[6], DType::f32) * (c[1] * c[4]);
  if (c.real("alpha", 1) != 1) product = product * c.real("alpha", 1);
  return c.has_input(7) ? coded_result(c, product, 7, c[0].dtype()) : product;
}

Values quantized_embed_normalization(Call& c) {
  // The values, the scales and the zero points each come in the order words, positions, segments, gamma and beta.
  const auto real = [&](size_t which, Value quantized) { return dequantize(quantized, c[8 + which], c[13 + which]); };
  const auto embed = [&](size_t which, Value ids) { return real(which, gather(c[2 + which], ids, 0)); };
  Value sum = embed(0, c[0]) + embed(1, iota(c.graph(), c[0].dim(1)));
  if (c.has_input(1)) sum = sum + embed(2, c[1]);
  const Value lengths = c.has_input(7) ? reduce(cast(equal(c[7], 1), DType::i32), Fold::sum, {1}, KeepDims::no)
                                       : full(c.graph(), {c[0].dim(0)}, 0, DType::i32);
  return {normalize(sum, {-1}, c.real("epsilon", 1e-12)) * real(3, c[5]) + real(4, c[6]), lengths};
}

} // namespace

void add_quantized_contrib_ops(Operators& ops) {
  ops.add("QLinearAdd", microsoft(), binary(MapOp::add));
  ops.add("QLinearMul", microsoft(), binary(MapOp::mul));
  ops.add("QLinearSigmoid", microsoft(), unary([](const Call& /*c*/, Value x) { return sigmoid(x); }));
  ops.add("QLinearLeakyRelu", microsoft(),
          unary([](const Call& c, Value x) { return where(x < 0, x * c.real("alpha", 0.01), x); }));
  ops.add("QLinearAveragePool", microsoft(), unary(quantized_average_pool));
  ops.add("QLinearGlobalAveragePool", microsoft(), unary(global_average_pool));
  ops.add("QLinearSoftmax", microsoft(), unary(softmax_of));
  ops.add("QLinearConcat", microsoft(), qlinear_concat);
  ops.add("QLinearWhere", microsoft(),
          [](Call& c) { return coded_result(c, where(c[0], real_input(c, 1), real_input(c, 4)), 7, c[1].dtype()); });
  ops.add("QEmbedLayerNormalization", microsoft(), quantized_embed_normalization);
  ops.add("QGemm", microsoft(), qgemm);
}

} // namespace ingot::translator
