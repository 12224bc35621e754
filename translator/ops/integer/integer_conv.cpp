#include "ops/integer/integer_conv.hpp"

#include <numeric>

#include "ingot/kernels/integer/layout.hpp"

namespace ingot::translator {

std::string_view IntegerConv::name() const {
  return window.rank() == 0 ? "integer_matmul" : is_depthwise() ? "integer_depthwise" : "integer_conv";
}

std::string IntegerConv::attributes() const {
  return text("{} {} in {} groups {:x} {:x} {:x} zero {} to {}{}{}{}", to_string(window), to_string(weights.sizes()),
              groups, weights.hash(), Tensor::of_reals(scales, DType::f64).hash(),
              Tensor::of_reals(biases, DType::f64).hash(), input_zero ? std::to_string(*input_zero) : "given",
              dtype == DType::i8 ? to_string(codes) : std::string(to_string(dtype)),
              residual ? " plus " + to_string(*residual) : "", compact ? " compact" : "", epilogue.attributes());
}

std::vector<Type> IntegerConv::infer(const std::vector<Type>& inputs) const {
  Shape shape = window.rank() == 0 ? inputs[0].shape : window.output_shape(inputs[0].shape, outputs());
  shape.back() = outputs();
  return {{dtype, shape}};
}

std::span<const int16_t> IntegerConv::filter(int64_t output) const {
  return weights.elements<int16_t>().subspan(output * depth(), depth());
}

void IntegerConv::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  Tensor& result = evaluation.outputs[0];
  const int64_t zero = input_zero ? *input_zero : evaluation.inputs[1].integer(0);
  std::vector<int32_t> centered(x.count());
  for (int64_t i = 0; i < x.count(); ++i) centered[i] = static_cast<int32_t>(x.integer(i) - zero);
  const int64_t channels = group_channels();

  const auto evaluate_pixel = [&](int64_t pixel, const std::vector<WindowLink>& links) {
    for (int64_t output = 0; output < outputs(); ++output) {
      int32_t sum = 0;
      for (const WindowLink& link : links) {
        const int32_t* inputs = centered.data() + (link.pixel * groups + output / (outputs() / groups)) * channels;
        sum = std::inner_product(inputs, inputs + channels, filter(output).data() + link.tap * channels, sum);
      }
      const int64_t index = pixel * outputs() + output;
      const double real = sum * scales[output] + biases[output];
      if (dtype != DType::i8) {
        result.set_real(index, dtype == DType::f32 ? real : sum);
      } else if (residual) {
        const Tensor& others = evaluation.inputs[residual_input()];
        result.set_integer(index, residual->of(codes.of(real), others.integer(index % others.count())));
      } else {
        result.set_integer(index, codes.of(real));
      }
    }
  };
  if (window.rank() > 0) {
    for_each_window(window, x.sizes(), evaluation.bindings, evaluate_pixel);
  } else {
    for (int64_t row = 0; row < result.count() / outputs(); ++row) evaluate_pixel(row, {{row, 0}});
  }
  epilogue.apply(evaluation);
}

Dim IntegerConv::multiply_adds(const Node& node) const { return element_count(node.types[0].shape) * depth(); }

bool IntegerConv::is_matvec(const Node& node) const {
  return compact && groups == 1 && element_count(node.types[0].shape) == outputs() &&
         (window.rank() == 0 || window.is_pointwise(node.inputs[0].shape()));
}

bool IntegerConv::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, layout);
  if (index != 0 || window.rank() == 0 || is_matvec(node)) return is_rows(layout);
  // The few planes of an image are read where they lie.
  constexpr int64_t few_channels = 4;
  return layout.has_unit_inner_stride() || (groups == 1 && group_channels() <= few_channels);
}

bool IntegerConv::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return is_rows(layout);
}

bool IntegerConv::may_overwrite(const Node& /*node*/, size_t index) const {
  return residual && index == residual_input();
}

int64_t IntegerConv::scratch_bytes(const Node& node) const {
  if (compact) return is_depthwise() || is_matvec(node) ? 0 : detail::micro_scratch_bytes(depth(), outputs() / groups);
  Shape padded = node.inputs[0].shape();
  for (int64_t i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    padded[i + 1] = max((axis.outputs - 1) * axis.stride + axis.reach(), 0);
  }
  return max_bytes({DType::u8, padded}) + detail::image_slack;
}

std::optional<int64_t> IntegerConv::lead(const Node& node, size_t index, const Layout& input,
                                         const Layout& output) const {
  if (!compact || index != 0 || is_matvec(node) || (groups > 1 && !is_depthwise())) return std::nullopt;
  return window_lead(window, input, output);
}

IntegerConv integer_conv_of(const Window& window, const Tensor& matrices) {
  const int64_t depth = matrices.sizes()[matrices.rank() - 2];
  const int64_t columns = matrices.sizes().back();
  IntegerConv conv;
  conv.window = window;
  conv.groups = matrices.rank() == 3 ? matrices.sizes()[0] : 1;
  conv.weights = Tensor(DType::i16, {conv.groups * columns, window.tap_count(), depth / window.tap_count()});
  const Tensor by_output = matrices.strided_copy({conv.groups, columns, depth}, {depth * columns, 1, columns});
  for (int64_t i = 0; i < by_output.count(); ++i) {
    conv.weights.elements<int16_t>()[i] = static_cast<int16_t>(by_output.integer(i));
  }
  conv.scales.assign(conv.outputs(), 1);
  conv.biases.assign(conv.outputs(), 0);
  return conv;
}

} // namespace ingot::translator
