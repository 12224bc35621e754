#include "passes/quantization/quantized_values.hpp"

#include <algorithm>
#include <cmath>

#include "ops/dense/matmul.hpp"
#include "ops/dense/pool.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_batch_matmul.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/integer/integer_normalize.hpp"
#include "ops/integer/integer_resample.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"
#include "passes/patterns.hpp"
#include "passes/quantization/tabulation.hpp"

namespace ingot::translator {
namespace {

/// The sum of this many quantised values still fits an int32.
constexpr int64_t most_pooled = 1 << 22;

/// The node of `x` on other operands.
Value again(Value x, const Values& operands) { return x.graph().add(x.node->primitive, operands)[0]; }

std::optional<QuantizedValue> quantized_constant(Value x, const QuantizedConstant& constant) {
  const auto scale = static_cast<float>(constant.scales.real(0));
  if (!constant.scales.is_uniform() || !std::isnormal(scale) || scale < 0) return std::nullopt;
  const Tensor integers = constant.centered();
  const auto [lowest, highest] = std::ranges::minmax(integers.elements<int16_t>());
  if (highest - lowest > 255) return std::nullopt;
  const int32_t zero = std::clamp(0, -128 - lowest, 127 - highest);
  Tensor values(DType::i8, integers.sizes());
  std::ranges::transform(integers.elements<int16_t>(), values.elements<int8_t>().begin(),
                         [&](int16_t integer) { return static_cast<int8_t>(integer + zero); });
  return QuantizedValue{x.graph().add_constant(values), {scale, zero}};
}

std::optional<QuantizedValue> quantized_concat(Value x) {
  Values parts;
  std::optional<Quantization> shared;
  for (const Value part : x.node->inputs) {
    const std::optional<QuantizedValue> quantized = quantized_behind(part);
    if (!quantized || shared.value_or(quantized->quantization) != quantized->quantization) return std::nullopt;
    shared = quantized->quantization;
    parts.push_back(quantized->values);
  }
  return shared ? std::optional(QuantizedValue{again(x, parts), *shared}) : std::nullopt;
}

/// Pools all of some neighbouring axes, or gives no value.
Value pool_axes(Value values, const Ints& axes, const std::optional<Averaging>& averaging) {
  const int64_t end = axes.back() + 1;
  if (end - axes.front() != std::ssize(axes) || element_count(values.shape(), axes.front(), end).upper() > most_pooled)
    return {};
  Shape result = values.shape();
  for (const int64_t axis : axes) result[axis] = 1;
  // The channels of an image that is last in line here came last before, and will again once transposes cancel.
  const bool is_image = end == values.rank() && axes.front() == 2;
  const Value x = is_image ? channels_last(values) : values;
  const Shape around =
      is_image ? Shape{x.dim(0), element_count(x.shape(), 1, end - 1), x.dim(-1)}
               : Shape{element_count(x.shape(), 0, axes.front()), element_count(x.shape(), axes.front(), end),
                       element_count(x.shape(), end, x.rank())};
  if (around[1].lower() < 1) return {};
  // A window that is longer than its input reads all of it.
  const Window window{{WindowAxis{.taps = around[1].upper()}}};
  return reshape(x.graph().add(IntegerPool(window, averaging), {reshape(x, around)})[0], result);
}

/// What is wanted of a float value: its quantised values under `scale` and quantised values.zero, within a range.
struct Requantization {
  float scale;
  OutputQuantization result;
  /// Whether nothing else needs the value, so that no work is done twice.
  bool exclusive = true;

  int32_t of(double real) const {
    return Quantization{scale, result.zero}.quantize(static_cast<float>(real), result.lowest, result.highest);
  }
};

Value quantize_in_integers(Value x, Requantization wanted);

/// Clamps and positive factors only change what is wanted of their operand.
Value through_monotone_map(Value x, Requantization wanted) {
  for (const MapOp op : {MapOp::max, MapOp::min}) {
    for (const auto& [operand, other] : match_either_way(x, op)) {
      const std::optional<double> bound = uniform_number(other);
      if (!bound || std::isnan(*bound) || !operand.value || operand.value.shape() != x.shape()) continue;
      const int32_t value = wanted.of(*bound);
      (op == MapOp::max ? wanted.result.lowest : wanted.result.highest) = value;
      return quantize_in_integers(operand.value, wanted);
    }
  }
  const Scaled scaled = without_scale(x);
  wanted.scale = static_cast<float>(wanted.scale / scaled.factor);
  if (scaled.value == x || scaled.value.shape() != x.shape() || !std::isnormal(wanted.scale) || wanted.scale < 0)
    return {};
  return quantize_in_integers(scaled.value, wanted);
}

/// The same numbers negated. Turning each value's bits over loses none, as negating -128 would.
QuantizedValue negated(const QuantizedValue& x) {
  return {look_up(x.values, DType::i8, [](int64_t value) { return -1 - value; }),
          {x.quantization.scale, -1 - x.quantization.zero}};
}

/// For the sum, the difference or the product of two quantised tensors.
Value combine_in_integers(Value x, const Requantization& wanted) {
  constexpr float largest_factor = 1024;
  const MapOp op = x.from<Map>()->program.back().op;
  const auto operands = op == MapOp::add || op == MapOp::sub || op == MapOp::mul ? match(x, op) : std::nullopt;
  if (!operands || !operands->front().value || !operands->back().value) return {};
  std::optional<QuantizedValue> left = quantized_behind(operands->front().value);
  std::optional<QuantizedValue> right = left ? quantized_behind(operands->back().value) : std::nullopt;
  if (!left || !right) return {};
  if (op == MapOp::sub) right = negated(*right);
  if (left->values.shape() != x.shape()) std::swap(left, right);

  const Quantization a = left->quantization;
  const Quantization b = right->quantization;
  const Values values{left->values, right->values};
  if (op == MapOp::mul) {
    const Multiplication product{a.zero, b.zero, static_cast<float>(double{a.scale} * b.scale / wanted.scale)};
    return product.factor <= largest_factor ? x.graph().add(IntegerMultiply(product, wanted.result), values)[0]
                                            : Value{};
  }
  const Addition sum{{a.scale / wanted.scale, a.zero}, {b.scale / wanted.scale, b.zero}, wanted.result};
  return sum.left.factor + sum.right.factor <= largest_factor ? x.graph().add(IntegerAdd(sum), values)[0] : Value{};
}

/// A number for each column, if `x` is known and the same for all rows.
std::optional<std::vector<double>> by_column(const Operand& x, int64_t columns) {
  if (!x.value) return std::vector<double>(columns, x.number);
  const std::optional<Tensor> reals =
      element_count(x.value.shape()) == columns && x.value.dim(-1) == columns ? known_reals(x.value) : std::nullopt;
  return reals ? std::optional(to_reals(*reals)) : std::nullopt;
}

/// If `x` is `op` of a tensor and a constant for each column, replaces it by that tensor and gives the constants.
std::vector<double> peel_columns(Value& x, MapOp op, double neutral) {
  const int64_t columns = x.dim(-1).value();
  for (const auto& [rest, other] : match_either_way(x, op)) {
    if (!rest.value || rest.value.shape() != x.shape() || rest.value.uses() > 1) continue;
    if (const auto numbers = by_column(other, columns)) {
      x = rest.value;
      return *numbers;
    }
  }
  return std::vector<double>(columns, neutral);
}

/// For a normalisation along the last axis, with its gain and its bias.
Value normalize_in_integers(Value x, const Requantization& wanted) {
  if (!wanted.exclusive || x.rank() == 0 || !x.dim(-1).is_constant()) return {};
  if (x.dim(-1).value() < 1 || x.dim(-1).value() > deepest_integer_product) return {};
  std::vector<double> biases = peel_columns(x, MapOp::add, 0);
  std::vector<double> gains = peel_columns(x, MapOp::mul, 1);
  const auto* norm = x.from<Normalize>();
  if (norm == nullptr || norm->axes != Ints{x.rank() - 1}) return {};
  const std::optional<QuantizedValue> in = quantized_behind(x.operand(0));
  if (!in) return {};
  const auto [scale, zero] = in->quantization;
  const IntegerNormalize layer(norm->kind, zero, static_cast<float>(norm->epsilon / scale / scale), wanted.result);
  if (!std::isnormal(layer.epsilon) || layer.epsilon < 0) return {};

  Values inputs{in->values};
  for (std::vector<double>* numbers : {&gains, &biases}) {
    for (double& number : *numbers) number /= wanted.scale;
    if (!std::ranges::all_of(*numbers, [](double number) { return std::isfinite(static_cast<float>(number)); }))
      return {};
    inputs.push_back(x.graph().add_constant(Tensor::of_reals(*numbers)));
  }
  return x.graph().add(layer, inputs)[0];
}

Value resample_in_integers(Value x, const Resample& resize, const Requantization& wanted) {
  const bool is_linear = std::ranges::all_of(resize.taps, [](const Dim& taps) { return taps == 1 || taps == 2; });
  const std::optional<QuantizedValue> in = is_linear ? quantized_behind(x.operand(0)) : std::nullopt;
  if (!in) return {};
  const Summand input{in->quantization.scale / wanted.scale, in->quantization.zero};
  Values operands = x.node->inputs;
  operands[0] = in->values;
  return std::isnormal(input.factor * 255) ? x.graph().add(IntegerResample(resize, input, wanted.result), operands)[0]
                                           : Value{};
}

Value requantized(Value x, IntegerBatchMatMul layer, const Requantization& wanted) {
  layer.multiplication.factor /= wanted.scale;
  layer.result = wanted.result;
  return wanted.exclusive && std::isfinite(layer.multiplication.factor) ? x.graph().add(layer, x.node->inputs)[0]
                                                                        : Value{};
}

Value requantized(Value x, IntegerConv layer, const Requantization& wanted) {
  if (layer.dtype != DType::f32 || !layer.epilogue.empty() || !wanted.exclusive) return {};
  IntegerFilters filters = filters_of(x);
  for (int64_t output = 0; output < layer.outputs(); ++output) {
    filters.scales[output] /= wanted.scale;
    filters.biases[output] /= wanted.scale;
    if (!std::isfinite(static_cast<float>(filters.scales[output] + filters.biases[output]))) return {};
  }
  layer.dtype = DType::i8;
  layer.result = wanted.result;
  return integer_conv(layer, filters, operands_besides_filters(x));
}

Value concat_in_integers(Value x, const Requantization& wanted) {
  Values parts;
  for (const Value part : x.node->inputs) {
    parts.push_back(quantize_in_integers(part, wanted));
    if (!parts.back()) return {};
  }
  return again(x, parts);
}

/// Whether there is one window, which is the whole image.
bool is_global(const Window& window, const Shape& input) {
  return std::ranges::equal(window.axes, std::span(input).subspan(1, window.axes.size()),
                            [](const WindowAxis& axis, const Dim& extent) {
                              return axis.outputs == 1 && axis.pad == 0 && axis.dilation == 1 && extent == axis.taps;
                            });
}

/// For the layers that have one quantised operand.
Value reduce_in_integers(Value x, const Requantization& wanted) {
  const auto* pool = x.from<Pool>();
  const auto* reduce = x.from<Reduce>();
  const auto* softmax = x.from<Softmax>();
  if (pool == nullptr && reduce == nullptr && softmax == nullptr) return {};
  const std::optional<QuantizedValue> in = quantized_behind(x.operand(0));
  if (!in) return {};
  const auto averaging = [&](bool divides) {
    return Averaging{in->quantization.zero, in->quantization.scale / wanted.scale, divides, wanted.result};
  };
  if (pool != nullptr && pool->pooling != Pooling::max && is_global(pool->window, in->values.shape())) {
    if (const Value means =
            pool_axes(in->values, axis_range(1, x.rank() - 1), averaging(pool->pooling == Pooling::average)))
      return means;
  }
  if (pool != nullptr && pool->pooling != Pooling::max && pool->window.rank() <= 2 &&
      pool->window.tap_count() <= most_pooled) {
    return x.graph().add(IntegerPool(pool->window, averaging(pool->pooling == Pooling::average)), {in->values})[0];
  }
  if (reduce != nullptr && (reduce->fold == Fold::mean || reduce->fold == Fold::sum)) {
    return pool_axes(in->values, reduce->axes, averaging(reduce->fold == Fold::mean));
  }
  if (softmax == nullptr || softmax->logarithm) return {};
  const IntegerSoftmax layer(in->quantization.scale, 1 / wanted.scale, wanted.result);
  return move_axis(x.graph().add(layer, {move_axis(in->values, softmax->axis, -1)})[0], -1, softmax->axis);
}

Value quantize_in_integers(Value x, Requantization wanted) {
  if (x.dtype() != DType::f32) return {};
  wanted.exclusive = wanted.exclusive && x.uses() <= 1;
  if (const Value values = tabulated(x, [&](double real) { return wanted.of(real); })) return values;
  if (x.from<ViewPrimitive>() != nullptr) {
    const Value values = quantize_in_integers(x.operand(0), wanted);
    return values ? again(x, {values}) : values;
  }
  if (const auto* layer = x.from<IntegerConv>()) return requantized(x, *layer, wanted);
  if (x.from<Concat>() != nullptr) return concat_in_integers(x, wanted);
  if (const auto* layer = x.from<IntegerBatchMatMul>()) return requantized(x, *layer, wanted);
  if (const auto* resize = x.from<Resample>()) return resample_in_integers(x, *resize, wanted);
  if (const Value values = normalize_in_integers(x, wanted)) return values;
  if (x.from<Map>() == nullptr) return reduce_in_integers(x, wanted);
  const Value values = combine_in_integers(x, wanted);
  return values ? values : through_monotone_map(x, wanted);
}

} // namespace

std::optional<QuantizedValue> quantized_behind(Value x) {
  if (x.dtype() != DType::f32) return std::nullopt;
  if (const auto* source = x.from<Dequantize>()) {
    Quantization quantization = source->quantization;
    if (x.operand(0).dtype() == DType::u8) quantization.zero -= 128;
    return QuantizedValue{with_signedness(x.operand(0), DType::i8), quantization};
  }
  if (const auto* constant = x.from<QuantizedConstant>()) return quantized_constant(x, *constant);
  if (x.from<Concat>() != nullptr) return quantized_concat(x);

  const auto* pad = x.from<Pad>();
  const auto* pool = x.from<Pool>();
  const auto* reduce = x.from<Reduce>();
  const auto* resample = x.from<Resample>();
  const bool moves = x.from<ViewPrimitive>() != nullptr || x.from<Gather>() != nullptr ||
                     (resample != nullptr && resample->taps.empty()) ||
                     (pad != nullptr && (pad->padding != Padding::constant || uniform_number(x.operand(1)) == 0.0));
  const bool selects = (pool != nullptr && pool->pooling == Pooling::max && pool->window.rank() <= 2) ||
                       (reduce != nullptr && reduce->fold == Fold::max);
  std::optional<QuantizedValue> quantized = moves || selects ? quantized_behind(x.operand(0)) : std::nullopt;
  if (!quantized) return std::nullopt;

  if (pool != nullptr) {
    quantized->values = integer_max_pool(quantized->values, pool->window);
  } else if (reduce != nullptr) {
    quantized->values = pool_axes(quantized->values, reduce->axes, std::nullopt);
  } else {
    Values operands = x.node->inputs;
    operands[0] = quantized->values;
    if (pad != nullptr && pad->padding == Padding::constant) {
      if (std::clamp(quantized->quantization.zero, -128, 127) != quantized->quantization.zero) return std::nullopt;
      operands[1] = scalar(x.graph(), quantized->quantization.zero, DType::i8);
    }
    quantized->values = again(x, operands);
  }
  return quantized->values ? quantized : std::nullopt;
}

Value quantize_in_integers(Value x, Quantization quantization) {
  return quantize_in_integers(x, Requantization{quantization.scale, {quantization.zero}});
}

Value integer_max_pool(Value values, const Window& window) {
  return values.graph().add(IntegerPool(window, std::nullopt), {values})[0];
}

std::optional<Tensor> known_reals(Value x) {
  if (const Tensor* tensor = x.constant()) return *tensor;
  const std::optional<ScaledIntegers> quantized = scaled_integers(x);
  return quantized ? std::optional(quantized->reals()) : std::nullopt;
}

} // namespace ingot::translator
