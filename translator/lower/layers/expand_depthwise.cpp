#include "lower/layers/expand_depthwise.hpp"

#include "ingot/kernels/dense/ring_layout.hpp"

namespace ingot::translator {

std::string ExpandDepthwise::attributes() const {
  return text("{}; {} in {} rings of {}", expansion.attributes(), depthwise.attributes(), rings, block);
}

Shape ExpandDepthwise::expanded_shape(Shape input) const {
  input.back() = depthwise.outputs;
  return input;
}

void ExpandDepthwise::evaluate(Evaluation& evaluation) const {
  const auto filters = evaluation.inputs.begin() + static_cast<int64_t>(filters_input());
  const Tensor expanded(DType::f32, fixed_sizes(expanded_shape(evaluation.inputs[0].type().shape)));
  Evaluation first{{evaluation.inputs.begin(), filters}, {expanded}, evaluation.bindings};
  if (expanded.count() > 0) expansion.evaluate(first);

  Evaluation second{{filters, evaluation.inputs.end()}, evaluation.outputs, evaluation.bindings};
  second.inputs[0] = filters->strided_copy({filters->sizes()[0], depthwise.outputs}, {filters->sizes()[1], 1});
  if (depthwise.has_bias) second.inputs[1] = filters[1].strided_copy({depthwise.outputs}, {1});
  second.inputs.insert(second.inputs.begin(), first.outputs[0]);
  depthwise.evaluate(second);
  evaluation.outputs = second.outputs;
}

Dim ExpandDepthwise::multiply_adds(const Node& node) const {
  return element_count(node.inputs[0].shape()) * depthwise.outputs +
         element_count(node.types[0].shape) * depthwise.window.tap_count();
}

bool ExpandDepthwise::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (index == 0) return layout.has_unit_inner_stride() && as_rows(layout);
  const auto is_readable_beside = [&](const Shape& result) {
    const std::optional<Layout> matrix = as_matrix(layout, result);
    return matrix && matrix->has_unit_inner_stride();
  };
  if (index >= node.inputs.size() - depthwise.epilogue.operand_count()) return is_readable_beside(node.types[0].shape);
  return layout.is_dense();
}

bool ExpandDepthwise::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return layout.has_unit_inner_stride();
}

int64_t ExpandDepthwise::scratch_bytes(const Node& node) const {
  const PlaneWindow plane = as_plane(depthwise.window, node.inputs[0].shape());
  return rings * ring_size(block, plane.window.axes[0].reach(), plane.input[2].upper()) * byte_size(DType::f32);
}

} // namespace ingot::translator
