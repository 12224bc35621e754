#include "ops/integer/integer_conv16.hpp"

#include <cmath>

#include "ingot/kernels/integer/micro_layout.hpp"

namespace ingot::translator {

std::string IntegerConv16::attributes() const {
  return text("{} from zero {} {}", to_string(window), input_zero, to_string(result));
}

std::vector<Type> IntegerConv16::infer(const std::vector<Type>& inputs) const {
  return {{DType::i16, window.output_shape(inputs[0].shape, inputs[2].shape[0])}};
}

void IntegerConv16::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  const int64_t channels = x.sizes().back();
  const int64_t outputs = evaluation.inputs[2].count();
  const int64_t taken = is_depthwise ? 1 : channels;
  const auto weight = [&](int64_t output, int64_t k) {
    return evaluation.inputs[1].integer(is_depthwise ? k * outputs + output : output * depth(channels) + k);
  };
  for (int64_t output = 0; output < outputs; ++output) {
    auto bias = static_cast<uint32_t>(evaluation.inputs[2].integer(output));
    for (int64_t k = 0; !is_depthwise && k < depth(channels); ++k)
      bias += static_cast<uint32_t>(input_zero * weight(output, k));
    const double scale = evaluation.inputs[3].real(output) / detail::multiplier_unit;
    for_each_window(window, x.sizes(), evaluation.bindings, [&](int64_t pixel, const std::vector<WindowLink>& links) {
      int64_t sum = static_cast<int32_t>(bias);
      for (const auto [source, tap] : links) {
        for (int64_t i = 0; i < taken; ++i)
          sum += (x.integer(source * channels + (is_depthwise ? output : i)) - input_zero) *
                 weight(output, tap * taken + i);
      }
      evaluation.outputs[0].set_integer(pixel * outputs + output, result.quantize(static_cast<double>(sum) * scale));
    });
  }
}

Dim IntegerConv16::multiply_adds(const Node& node) const {
  return element_count(node.types[0].shape) * depth(node.inputs[0].dim(-1).value());
}

bool IntegerConv16::accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const {
  return index == 0 ? layout.has_unit_inner_stride() : layout.is_dense();
}

bool IntegerConv16::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return is_rows(layout);
}

int64_t IntegerConv16::scratch_bytes(const Node& node) const {
  const int64_t outputs = node.types[0].shape.back().value();
  return is_depthwise ? 0 : detail::micro_scratch_bytes16(depth(node.inputs[0].dim(-1).value()), outputs);
}

std::optional<int64_t> IntegerConv16::lead(const Node& /*node*/, size_t index, const Layout& input,
                                           const Layout& output) const {
  const std::optional<int64_t> elements = index == 0 ? window_lead(window, input, output) : std::nullopt;
  return elements ? std::optional(*elements * byte_size(DType::i16)) : std::nullopt;
}

Value integer_conv16(const IntegerConv16& layer, const IntegerFilters& filters, Value x) {
  const int64_t outputs = filters.outputs();
  const int64_t depth = filters.depth();
  Tensor weights(DType::i8, {outputs * depth + detail::micro_grain});
  Tensor biases(DType::i32, {outputs});
  Tensor multipliers(DType::i32, {outputs});
  for (int64_t output = 0; output < outputs; ++output) {
    int64_t sum = 0;
    int64_t magnitude = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t weight = filters.filter(output)[k];
      if (weight < INT8_MIN || weight > INT8_MAX) return {};
      weights.set_integer(layer.is_depthwise ? k * outputs + output : output * depth + k, weight);
      sum += weight;
      magnitude += std::abs(weight);
    }
    // The result of a filter of zeros is its bias, whatever its scale.
    const double scale = magnitude > 0 ? filters.scales[output] : 0x1p-8;
    const double bias = std::round(filters.biases[output] / scale);
    const auto largest = static_cast<double>((std::abs(layer.input_zero) - INT16_MIN) * magnitude);
    if (!(std::abs(scale) <= 0.499 && std::abs(bias) + largest < 0x1p31)) return {};
    const int64_t folded = std::llround(bias) - (layer.is_depthwise ? 0 : layer.input_zero * sum);
    biases.set_integer(output, folded);
    multipliers.set_integer(output, std::llround(scale * detail::multiplier_unit));
  }
  Graph& graph = x.graph();
  return graph.add(layer,
                   {x, graph.add_constant(weights), graph.add_constant(biases), graph.add_constant(multipliers)})[0];
}

} // namespace ingot::translator
