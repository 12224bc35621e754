#include "ops/dense/conv.hpp"

#include <cmath>

#include "ir/builder.hpp"
#include "ops/dense/matmul.hpp"

namespace ingot::translator {

std::string Conv::attributes() const {
  return text("{} {} outputs{}{}{}{}", to_string(window), outputs, groups != 1 ? text(" in {} groups", groups) : "",
              has_gaps ? " with gaps" : "", has_bias ? " with bias" : "", epilogue.attributes());
}

std::vector<Type> Conv::infer(const std::vector<Type>& inputs) const {
  return {{inputs[0].dtype, window.output_shape(inputs[0].shape, outputs)}};
}

void Conv::evaluate(Evaluation& evaluation) const {
  const Ints& sizes = evaluation.inputs[0].sizes();
  const std::vector<double> x = to_reals(evaluation.inputs[0]);
  const std::vector<double> weights = to_reals(evaluation.inputs[1]);
  const std::vector<double> bias = has_bias ? to_reals(evaluation.inputs[2]) : std::vector<double>(outputs);
  const int64_t channels = sizes.back() / groups;
  const int64_t columns = outputs / groups;
  const int64_t taps = window.tap_count();

  std::vector<double> sums;
  for_each_window(window, sizes, evaluation.bindings, [&](int64_t pixel, const std::vector<WindowLink>& links) {
    sums = bias;
    for (const WindowLink& link : links) {
      for (int64_t group = 0; group < groups; ++group) {
        double* results = sums.data() + group * columns;
        for (int64_t channel = 0; channel < channels; ++channel) {
          const double factor = x[(link.pixel * groups + group) * channels + channel];
          const double* row = weights.data() + ((group * taps + link.tap) * channels + channel) * columns;
          const bool minds_gaps = has_gaps && !std::isfinite(factor);
          for (int64_t column = 0; column < columns; ++column) {
            if (minds_gaps && row[column] == 0 && std::signbit(row[column])) continue;
            results[column] += factor * row[column];
          }
        }
      }
    }
    for (int64_t output = 0; output < outputs; ++output)
      evaluation.outputs[0].set_real(pixel * outputs + output, sums[output]);
  });
  epilogue.apply(evaluation);
}

Dim Conv::multiply_adds(const Node& node) const {
  const Shape& anchors = window.transposed ? node.inputs[0].shape() : node.types[0].shape;
  return element_count(anchors, 0, window.rank() + 1) * window.tap_count() * node.inputs[0].dim(-1) *
         (outputs / groups);
}

bool Conv::takes_epilogue(const Node& node) const { return suits_epilogue(node.types[0]); }

bool Conv::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, layout);
  return index == 0 ? layout.has_unit_inner_stride() : layout.is_dense();
}

bool Conv::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return layout.has_unit_inner_stride();
}

Value conv(Value x, Value weights, Value bias, const Window& window, int64_t groups) {
  const DType dtype = x.dtype();
  if (!is_float(dtype) || weights.dtype() != dtype || (bias && bias.dtype() != dtype)) {
    fail("a convolution needs operands of one floating-point type, not {} and {}", to_string(dtype),
         to_string((weights.dtype() == dtype && bias ? bias : weights).dtype()));
  }
  if (byte_size(dtype) < 4) {
    const auto widened = [](Value value) { return value ? cast(value, DType::f32) : value; };
    return cast(conv(widened(x), widened(weights), widened(bias), window, groups), dtype);
  }

  const Ints sizes = fixed_sizes(weights.shape());
  bool fits = weights.rank() == window.rank() + 2 && groups >= 1 && sizes[0] % groups == 0;
  for (int64_t axis = 0; fits && axis < window.rank(); ++axis) fits = sizes[axis + 2] == window.axes[axis].taps;
  if (!fits)
    fail(Status::shape_mismatch, "weights of shape {} do not fit {} groups and the window {}", to_string(sizes), groups,
         to_string(window));

  const int64_t channels = window.transposed ? sizes[0] / groups : sizes[1];
  const int64_t columns = window.transposed ? sizes[1] : sizes[0] / groups;
  require_equal(x.graph(), x.dim(-1), channels * groups,
                text("the input has {} channels, but weights of shape {} in {} groups need {}", to_string(x.dim(-1)),
                     to_string(sizes), groups, channels * groups));
  Shape shape = x.shape();
  shape.back() = channels * groups;

  Conv primitive;
  primitive.window = window;
  primitive.groups = groups;
  primitive.outputs = columns * groups;
  primitive.has_bias = bias && dtype == DType::f32;
  const Value grouped = reshape(weights, {groups, sizes[0] / groups, sizes[1], window.tap_count()});
  const Value by_tap = transpose(grouped, window.transposed ? Ints{0, 3, 1, 2} : Ints{0, 3, 2, 1});
  Values inputs{conform(x, shape), reshape(by_tap, {groups, window.tap_count() * channels, columns})};
  if (bias) bias = conform(bias, {primitive.outputs});
  if (primitive.has_bias) inputs.push_back(bias);
  const Value sums = x.graph().add(primitive, inputs)[0];
  return bias && !primitive.has_bias ? sums + bias : sums;
}

} // namespace ingot::translator
