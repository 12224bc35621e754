// For microcontrollers, keeps convolutions and global averages between 16-bit activations in integers. The importer has
// spelled their quantisation out, with a map for each step.
#include <cmath>

#include "ops/dense/conv.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_conv16.hpp"
#include "ops/reduction/reduce.hpp"
#include "options.hpp"
#include "passes/patterns.hpp"
#include "passes/quantization/quantized_values.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

bool is_int16(double number) { return number == std::round(number) && number >= INT16_MIN && number <= INT16_MAX; }

struct Dequantized {
  Value values;
  double scale;
  int32_t zero;
};

std::optional<Dequantized> int16_behind(Value x) {
  const Value source = behind_views(x);
  Value values = source;
  const double scale = undo(values, MapOp::mul).value_or(1);
  const double zero = undo(values, MapOp::sub).value_or(0);
  if (x.dtype() != DType::f32 || !undo(values, MapOp::cast) || values.dtype() != DType::i16 || !is_int16(zero))
    return std::nullopt;
  return Dequantized{with_same_views(x, source, values), scale, static_cast<int32_t>(zero)};
}

/// `step` is the scale of the result.
Value convolved(Value sums, double step, OutputQuantization result) {
  const auto* conv = sums.from<Conv>();
  if (conv == nullptr || conv->window.transposed || conv->window.rank() > 2 ||
      element_count(sums.operand(1).shape()) == 0)
    return {};
  const bool is_depthwise = conv->groups > 1;
  if (is_depthwise && (conv->groups != conv->outputs || sums.operand(0).dim(-1) != conv->outputs)) return {};
  const std::optional<Dequantized> input = int16_behind(sums.operand(0));
  const std::optional<ScaledIntegers> weights = scaled_integers(sums.operand(1));
  const std::optional<Tensor> biases = conv->has_bias ? known_reals(sums.operand(2)) : std::nullopt;
  if (!input || !weights || (conv->has_bias && !biases)) return {};
  const std::optional<std::vector<double>> scales = scales_by_output(weights->scales);
  if (!scales) return {};

  IntegerFilters filters = integer_filters(weights->integers, conv->window);
  for (int64_t output = 0; output < filters.outputs(); ++output) {
    filters.scales[output] = (*scales)[output] * input->scale / step;
    filters.biases[output] = biases ? biases->real(output) / step : 0;
  }
  IntegerConv16 layer;
  layer.window = conv->window;
  layer.is_depthwise = is_depthwise;
  layer.input_zero = input->zero;
  layer.result = result;
  return integer_conv16(layer, filters, input->values);
}

Value quantized_conv(Value x) {
  if (x.dtype() != DType::i16 || !undo(x, MapOp::cast) || undo(x, MapOp::min) != INT16_MAX ||
      undo(x, MapOp::max) != INT16_MIN)
    return {};
  const double zero = undo(x, MapOp::add).value_or(0);
  if (!is_int16(zero) || !undo(x, MapOp::round)) return {};
  const double step = undo(x, MapOp::div).value_or(1);
  if (!(step > 0)) return {};

  const OutputQuantization all{static_cast<int32_t>(zero), INT16_MIN, INT16_MAX};
  const double highest = undo(x, MapOp::min).value_or(HUGE_VAL);
  const double lowest = undo(x, MapOp::max).value_or(-HUGE_VAL);
  const Value sums = behind_views(x);
  if (!(lowest <= highest) || sums.uses() != 1 || x.uses() != 1) return {};
  const Value result = convolved(sums, step, {all.zero, all.quantize(lowest / step), all.quantize(highest / step)});
  return result ? with_same_views(x, sums, result) : Value{};
}

Value global_average(Value x) {
  // So many values have a sum that fits 32 bits.
  constexpr int64_t most_pixels = 1 << 15;
  const auto* mean = x.from<Reduce>();
  if (mean == nullptr || mean->fold != Fold::mean || !is_fixed(x.operand(0).shape())) return {};
  Ints order = axis_range(0, x.rank());
  const auto kept = std::ranges::stable_partition(order, [&](int64_t axis) { return x.dim(axis) == 1; });
  const std::optional<Dequantized> input = kept.size() == 1 ? int16_behind(x.operand(0)) : std::nullopt;
  if (!input || x.dim(kept[0]) == 0) return {};
  const Value image = transpose(input->values, order);
  const int64_t pixels = element_count(image.shape()).value() / image.dim(-1).value();
  if (pixels == 0 || pixels > most_pixels) return {};
  const Value start = full(x.graph(), {image.dim(-1)}, -input->zero * static_cast<double>(pixels), DType::i32);
  const Value sums = x.graph().add(PixelSums{}, {start, image})[0];
  return reshape(cast(sums, DType::f32) * (input->scale / static_cast<double>(pixels)), x.shape());
}

} // namespace

bool int16_layers(Graph& graph, const Options& options) {
  // Weight files and streams know these layers only in float.
  if (options.goal != Goal::size || options.weights == WeightStorage::file || options.stream) return false;
  return rewrite(graph,
                 value_rule([](Value x) { return x.dtype() == DType::i16 ? quantized_conv(x) : global_average(x); }));
}

} // namespace ingot::translator
