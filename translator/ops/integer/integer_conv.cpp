#include "ops/integer/integer_conv.hpp"

#include <numeric>

#include "ops/dense/matmul.hpp"

namespace ingot::translator {

std::string_view IntegerConv::name() const {
  return window.rank() == 0 ? "integer_matmul" : is_depthwise() ? "integer_depthwise" : "integer_conv";
}

std::string IntegerConv::attributes() const {
  return text("{} {} in {} groups zero {} to {}{}{}", to_string(window), to_string(filter_sizes), groups,
              input_zero ? std::to_string(*input_zero) : "given",
              dtype == DType::i8 ? to_string(result) : std::string(to_string(dtype)),
              residual ? " plus " + to_string(*residual) : "", epilogue.attributes());
}

std::vector<Type> IntegerConv::infer(const std::vector<Type>& inputs) const {
  Shape shape = window.rank() == 0 ? inputs[0].shape : window.output_shape(inputs[0].shape, outputs());
  shape.back() = outputs();
  return {{dtype, shape}};
}

std::span<const int16_t> IntegerFilters::filter(int64_t output) const {
  return weights.elements<int16_t>().subspan(output * depth(), depth());
}

void IntegerConv::evaluate(Evaluation& evaluation) const {
  const std::vector<Tensor>& inputs = evaluation.inputs;
  convolve({inputs[1], to_reals(inputs[2]), to_reals(inputs[3])}, evaluation);
}

void IntegerConv::convolve(const IntegerFilters& filters, Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  Tensor& y = evaluation.outputs[0];
  const int64_t zero = input_zero ? *input_zero : evaluation.inputs[zero_input()].integer(0);
  std::vector<int32_t> centered(x.count());
  for (int64_t i = 0; i < x.count(); ++i) centered[i] = static_cast<int32_t>(x.integer(i) - zero);
  const int64_t channels = group_channels();

  const auto evaluate_pixel = [&](int64_t pixel, const std::vector<WindowLink>& links) {
    for (int64_t output = 0; output < outputs(); ++output) {
      int32_t sum = 0;
      for (const WindowLink& link : links) {
        const int32_t* inputs = centered.data() + (link.pixel * groups + output / (outputs() / groups)) * channels;
        sum = std::inner_product(inputs, inputs + channels, filters.filter(output).data() + link.tap * channels, sum);
      }
      const int64_t index = pixel * outputs() + output;
      const double real = sum * filters.scales[output] + filters.biases[output];
      if (dtype != DType::i8) {
        y.set_real(index, dtype == DType::f32 ? real : sum);
      } else if (residual) {
        const Tensor& others = evaluation.inputs[residual_input()];
        y.set_integer(index, residual->of(result.quantize(real), others.integer(index % others.count())));
      } else {
        y.set_integer(index, result.quantize(real));
      }
    }
  };
  if (window.rank() > 0) {
    for_each_window(window, x.sizes(), evaluation.bindings, evaluate_pixel);
  } else {
    for (int64_t row = 0; row < y.count() / outputs(); ++row) evaluate_pixel(row, {{row, 0}});
  }
  epilogue.apply(evaluation);
}

Dim IntegerConv::multiply_adds(const Node& node) const { return element_count(node.types[0].shape) * depth(); }

IntegerFilters integer_filters(const Tensor& matrices, const Window& window) {
  const int64_t depth = matrices.sizes()[matrices.rank() - 2];
  const int64_t columns = matrices.sizes().back();
  const int64_t groups = matrices.rank() == 3 ? matrices.sizes()[0] : 1;
  Tensor weights(DType::i16, {groups * columns, window.tap_count(), depth / window.tap_count()});
  const Tensor by_output = matrices.strided_copy({groups, columns, depth}, {depth * columns, 1, columns});
  for (int64_t i = 0; i < by_output.count(); ++i)
    weights.elements<int16_t>()[i] = static_cast<int16_t>(by_output.integer(i));
  return {weights, std::vector<double>(groups * columns, 1), std::vector<double>(groups * columns, 0)};
}

Value integer_conv(IntegerConv layer, const IntegerFilters& filters, Values operands) {
  Graph& graph = operands[0].graph();
  layer.filter_sizes = filters.weights.sizes();
  layer.groups = operands[0].dim(-1).upper() / layer.group_channels();
  operands.insert(operands.begin() + 1, {graph.add_constant(filters.weights),
                                         graph.add_constant(Tensor::of_reals(filters.scales, DType::f64)),
                                         graph.add_constant(Tensor::of_reals(filters.biases, DType::f64))});
  return graph.add(std::move(layer), operands)[0];
}

IntegerFilters filters_of(Value x) {
  return {*x.operand(1).constant(), to_reals(*x.operand(2).constant()), to_reals(*x.operand(3).constant())};
}

Values operands_besides_filters(Value x) {
  Values operands = x.node->inputs;
  operands.erase(operands.begin() + 1, operands.begin() + static_cast<int64_t>(x.from<IntegerConv>()->zero_input()));
  return operands;
}

} // namespace ingot::translator
