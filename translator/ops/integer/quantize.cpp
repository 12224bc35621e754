#include "ops/integer/quantize.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/builder.hpp"
#include "ir/evaluator.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {
namespace {

bool is_zero(Value zero) {
  const Tensor* known = zero ? zero.constant() : nullptr;
  return !zero || (known != nullptr && known->is_uniform() && known->real(0) == 0);
}

/// For 8-bit values with one known scale and zero point.
std::optional<Quantization> per_tensor(DType dtype, Value scale, Value zero) {
  const auto is_one_number = [](Value x) { return x.constant() != nullptr && x.constant()->count() == 1; };
  if (!is_byte(dtype) || !is_one_number(scale) || (zero && !is_one_number(zero))) return std::nullopt;
  const auto factor = static_cast<float>(scale.constant()->real(0));
  if (!std::isnormal(factor) || factor < 0) return std::nullopt;
  return Quantization{factor, zero ? static_cast<int32_t>(zero.constant()->integer(0)) : 0};
}

Tensor for_each_element(const Tensor& parameter, const Ints& sizes, Granularity granularity) {
  Graph graph;
  return *expand(spread(graph.add_constant(parameter), to_shape(sizes), granularity), to_shape(sizes)).constant();
}

void check_zero_type(Value zero, DType values) {
  if (zero && zero.dtype() != values) {
    fail("the zero point is {}, but the quantised values are {}", to_string(zero.dtype()), to_string(values));
  }
}

} // namespace

int32_t Quantization::quantize(float real, int32_t lowest, int32_t highest) const {
  const float unbounded = std::nearbyint(real / scale) + static_cast<float>(zero);
  if (std::isnan(unbounded)) return std::clamp(0, lowest, highest);
  return static_cast<int32_t>(std::clamp(unbounded, static_cast<float>(lowest), static_cast<float>(highest)));
}

std::string Quantize::attributes() const {
  return text("{} scale {} zero {}", to_string(dtype), quantization.scale, quantization.zero);
}

void Quantize::evaluate(Evaluation& evaluation) const {
  const std::span<const float> reals = std::as_const(evaluation.inputs[0]).elements<float>();
  const auto lowest = static_cast<int32_t>(lowest_integer(dtype));
  for (int64_t i = 0; i < std::ssize(reals); ++i) {
    evaluation.outputs[0].set_integer(i, quantization.quantize(reals[i], lowest, lowest + 255));
  }
}

std::string Dequantize::attributes() const { return text("scale {} zero {}", quantization.scale, quantization.zero); }

void Dequantize::evaluate(Evaluation& evaluation) const {
  const std::span<float> reals = evaluation.outputs[0].elements<float>();
  for (int64_t i = 0; i < std::ssize(reals); ++i) reals[i] = quantization.real(evaluation.inputs[0].integer(i));
}

std::string QuantizedConstant::attributes() const {
  return text("{} {:x} {:x} {:x} axis {} block {}", to_string(values.type()), values.hash(), zeros.hash(),
              scales.hash(), granularity.axis, granularity.block);
}

Tensor QuantizedConstant::centered() const {
  const Tensor each_zero = for_each_element(zeros, values.sizes(), granularity);
  Tensor result(DType::i16, values.sizes());
  const std::span<int16_t> integers = result.elements<int16_t>();
  for (int64_t i = 0; i < values.count(); ++i)
    integers[i] = static_cast<int16_t>(values.integer(i) - each_zero.integer(i));
  return result;
}

std::vector<Type> QuantizedConstant::infer(const std::vector<Type>& /*inputs*/) const {
  return {{DType::f32, values.type().shape}};
}

void QuantizedConstant::evaluate(Evaluation& evaluation) const {
  evaluation.outputs[0] = ScaledIntegers{centered(), for_each_element(scales, values.sizes(), granularity)}.reals();
}

Tensor ScaledIntegers::reals() const {
  Tensor result(DType::f32, integers.sizes());
  std::ranges::transform(integers.elements<int16_t>(), scales.elements<float>(), result.elements<float>().begin(),
                         [](int16_t integer, float scale) { return static_cast<float>(integer) * scale; });
  return result;
}

std::optional<ScaledIntegers> scaled_integers(Value x) {
  if (const auto* source = x.from<QuantizedConstant>()) {
    return ScaledIntegers{source->centered(),
                          for_each_element(source->scales, source->values.sizes(), source->granularity)};
  }
  const auto* view = x.from<ViewPrimitive>();
  if (view == nullptr || !view->can_fold() || !is_fixed(x.shape())) return std::nullopt;
  std::optional<ScaledIntegers> result = scaled_integers(x.operand(0));
  if (!result) return std::nullopt;
  Bindings none;
  for (Tensor* part : {&result->integers, &result->scales}) {
    *part = evaluate(*view, {*part}, {{part->dtype(), x.shape()}}, none)[0];
  }
  return result;
}

Value spread(Value parameter, const Shape& shape, Granularity granularity) {
  if (element_count(parameter.shape()) == 1) return reshape(parameter, {});
  const int64_t axis = normalize_axis(granularity.axis, std::ssize(shape));
  if (granularity.block == 0) {
    Shape along_axis(shape.size(), 1);
    along_axis[axis] = shape[axis];
    return reshape(conform(parameter, {shape[axis]}), along_axis);
  }
  if (granularity.block < 0) fail("a block cannot have {} elements", granularity.block);
  Shape blocks = shape;
  blocks[axis] = ceil_div(shape[axis], granularity.block);
  const Value apart = unsqueeze(conform(parameter, blocks), {axis + 1});
  Shape repeated = apart.shape();
  repeated[axis + 1] = std::min(granularity.block, shape[axis].upper());
  blocks[axis] = blocks[axis] * repeated[axis + 1];
  return slice(reshape(expand(apart, repeated), blocks), axis, 0, shape[axis]);
}

Value quantize_plainly(Value x, Value scale, Value zero, DType to, bool saturate) {
  Value scaled = cast(x, DType::f32) / cast(scale, DType::f32);
  if (is_integer(to)) scaled = round(scaled);
  if (!is_zero(zero)) scaled = scaled + cast(zero, DType::f32);
  if (!is_integer(to)) return cast(scaled, to, saturate ? MapOp::cast : MapOp::cast_unsaturated);
  return cast(clamp(scaled, static_cast<double>(lowest_integer(to)), static_cast<double>(highest_integer(to))), to);
}

Value dequantize_plainly(Value values, Value scale, Value zero) {
  const Value reals = cast(values, DType::f32);
  return (is_zero(zero) ? reals : reals - cast(zero, DType::f32)) * cast(scale, DType::f32);
}

std::optional<std::vector<double>> scales_by_output(const Tensor& scales) {
  const int64_t depth = scales.sizes()[scales.rank() - 2];
  const int64_t columns = scales.sizes().back();
  std::vector<double> result;
  for (int64_t k = 0; k < scales.count() / columns; ++k) {
    const float* row = scales.elements<float>().data() + k * columns;
    if (k % depth == 0) {
      result.insert(result.end(), row, row + columns);
    } else if (!std::equal(row, row + columns, row - columns)) {
      return std::nullopt;
    }
  }
  return result;
}

Value quantize(Value x, Value scale, Value zero, DType to, Granularity granularity, bool saturate) {
  check_zero_type(zero, to);
  if (const auto whole = per_tensor(to, scale, zero))
    return x.graph().add(Quantize(*whole, to), {cast(x, DType::f32)})[0];
  return quantize_plainly(x, spread(scale, x.shape(), granularity), zero ? spread(zero, x.shape(), granularity) : zero,
                          to, saturate);
}

Value dequantize(Value values, Value scale, Value zero, Granularity granularity) {
  check_zero_type(zero, values.dtype());
  const Tensor* known = values.constant();
  if (known != nullptr && known->count() > 1 && is_integer(values.dtype()) && bit_size(values.dtype()) <= 8 &&
      scale.constant() != nullptr && (!zero || zero.constant() != nullptr)) {
    const Tensor scales = *cast(scale, DType::f32).constant();
    const Tensor zeros = is_zero(zero) ? Tensor(values.dtype(), {}) : *zero.constant();
    Graph trial; // Refuses a wrong shape while the node can be named.
    for (const Tensor& parameter : {scales, zeros})
      spread(trial.add_input(parameter.type()), values.shape(), granularity);
    return values.graph().add(QuantizedConstant(*known, zeros, scales, granularity), {})[0];
  }
  if (const auto whole = per_tensor(values.dtype(), scale, zero))
    return values.graph().add(Dequantize(*whole), {values})[0];
  return dequantize_plainly(values, spread(scale, values.shape(), granularity),
                            zero ? spread(zero, values.shape(), granularity) : zero);
}

} // namespace ingot::translator
