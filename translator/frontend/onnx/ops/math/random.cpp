// The random operators, and Dropout.
#include <algorithm>
#include <numbers>

#include "frontend/onnx/extra_ports.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/named_op.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

DType computed_in(DType dtype) { return dtype == DType::f64 ? DType::f64 : DType::f32; }

/// An operator without the attribute has an input to take its type from.
DType result_type(const Call& c) {
  return c.has("dtype") || c.input_count() == 0 ? c.dtype("dtype") : c.declared_dtype(0);
}

Value uniform(const Call& c, const Shape& shape, DType dtype) {
  return random_uniform(c, shape, dtype) * (c.real("high") - c.real("low")) + c.real("low");
}

/// By the transform of Box and Muller.
Value normal(const Call& c, const Shape& shape, DType dtype) {
  const Value pairs = random_uniform(c, {2, element_count(shape)}, dtype);
  const Value radius = sqrt(-2 * log(1 - slice(pairs, 0, 0, 1)));
  const Value cosine = elementwise(MapOp::cos, {slice(pairs, 0, 1, 1) * (2 * std::numbers::pi)});
  return reshape(radius * cosine * c.real("scale") + c.real("mean"), shape);
}

void add_distribution(Operators& ops, const std::string& name, Value (*draw)(const Call&, const Shape&, DType)) {
  const auto of_shape = [draw](const Call& c, const Shape& shape) {
    const DType dtype = result_type(c);
    if (!is_float(dtype))
      fail("the result must be floating-point, not {}; set the attribute 'dtype'", to_string(dtype));
    return cast(draw(c, shape, computed_in(dtype)), dtype);
  };
  ops.add(name, since(1), [of_shape](Call& c) { return of_shape(c, to_shape(c.integers("shape"))); });
  ops.add(name + "Like", since(1), [of_shape](Call& c) { return of_shape(c, c[0].shape()); });
}

/// Inverts the cumulative distribution of each row of weights at each uniform number.
void evaluate_sample_classes(Evaluation& e) {
  const int64_t classes = e.inputs[0].sizes()[1];
  const int64_t samples = e.outputs[0].sizes()[1];
  for (int64_t row = 0; row < e.outputs[0].sizes()[0]; ++row) {
    std::vector<double> sums;
    for (int64_t i = 0; i < classes; ++i)
      sums.push_back((i > 0 ? sums.back() : 0) + e.inputs[0].real(row * classes + i));
    for (int64_t i = row * samples; i < (row + 1) * samples; ++i) {
      const double goal = sums.back() * e.inputs[1].real(i);
      e.outputs[0].set_integer(i, std::count_if(sums.begin(), sums.end() - 1, [&](double sum) { return sum <= goal; }));
    }
  }
}

Value multinomial(const Call& c) {
  const Value logits = cast(c[0], DType::f32);
  if (logits.rank() != 2) fail("the input must be [batch, classes], not {}", to_string(logits.type()));
  require_at_least(c.graph(), logits.dim(1), 1, "there is no class to draw");
  const Shape shape{logits.dim(0), c.integer("sample_size")};
  const Value classes =
      add_operation({"sample_classes", {{DType::i64, shape}}, evaluate_sample_classes},
                    {exp(logits - reduce(logits, Fold::max, {1})), random_uniform(c, shape, DType::f32)})[0];
  return cast(classes, c.dtype("dtype"));
}

/// Before opset 10, the mask has the type of the data.
Values keep_all(const Call& c) {
  // These are for training. Exporters left is_test at 0 for inference too.
  c.ignore({"ratio", "seed", "is_test"});
  return {c[0], full(c.graph(), c[0].shape(), 1, c.opset() < 10 ? c[0].dtype() : DType::boolean)};
}

Values dropout(const Call& c) {
  const auto is_zero = [](Value x) { return x.constant() != nullptr && x.constant()->reshaped({}).real(0) == 0; };
  const DType dtype = computed_in(c[0].dtype());
  const Value chosen = c.has_input(1) ? cast(reshape(c[1], {}), dtype) : scalar(c.graph(), 0.5, dtype);
  if (!c.has_input(2) || is_zero(c[2]) || is_zero(chosen)) return keep_all(c);

  const Value ratio = where(reshape(c[2], {}), chosen, 0);
  require_all(logical_and(ratio >= 0, ratio < 1), "the ratio must be at least 0 and below 1");
  const Value kept = random_uniform(c, c[0].shape(), dtype) >= ratio;
  return {cast(cast(kept, dtype) * cast(c[0], dtype) * (1 / (1 - ratio)), c[0].dtype()), kept};
}

} // namespace

void add_random_ops(Operators& ops) {
  add_distribution(ops, "RandomUniform", uniform);
  add_distribution(ops, "RandomNormal", normal);
  ops.add("Bernoulli", since(15),
          [](Call& c) { return cast(random_uniform(c, c[0].shape(), c[0].dtype()) < c[0], result_type(c)); });
  ops.add("Multinomial", since(7), multinomial);
  ops.add("Dropout", since(1), keep_all);
  ops.add("Dropout", since(12), dropout);
}

} // namespace ingot::translator
