#include "lower/layers/dense.hpp"

#include "ops/indexing/indexing.hpp"

namespace ingot::translator {

std::vector<Type> PanelMatMul::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  result.shape.back() = weight_layout.columns;
  return {result};
}

bool PanelMatMul::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  return index == 1 ? layout.is_dense() : MatMul::accepts_input(node, index, layout);
}

bool DirectConv::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  // The few planes of an image are read where they lie.
  constexpr int64_t few_channels = 8;
  return (index == 0 && layout.shape.back().upper() <= few_channels) || Conv::accepts_input(node, index, layout);
}

void PanelRecurrent::evaluate(Evaluation& evaluation) const {
  Tensor& weights = evaluation.inputs[1];
  if (weights.dtype() != DType::f32) weights = Tensor::of_reals(to_reals(weights)).reshaped(weights.sizes());
  Packed::evaluate(evaluation);
}

bool PanelRecurrent::accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const {
  return index == 0 ? layout.has_unit_inner_stride() : layout.is_dense();
}

bool PanelRecurrent::accepts_output(const Node& node, size_t index, const Layout& layout) const {
  return accepts_input(node, index, layout);
}

int64_t PanelRecurrent::scratch_bytes(const Node& node) const {
  return (gate_count(cell) + 1) * max_bytes(node.types[1]);
}

std::vector<Type> PanelGather::infer(const std::vector<Type>& inputs) const {
  Shape shape = inputs[0].shape;
  shape.push_back(inputs[1].shape[1]);
  return {{DType::f32, shape}};
}

void PanelGather::evaluate(Evaluation& evaluation) const {
  const Tensor matrix = weight_layout.unpack(evaluation.inputs[1]);
  int64_t written = 0;
  for (const int64_t index : evaluation.inputs[0].integers()) {
    for (int64_t i = checked_position(index, weight_layout.columns); i < matrix.count(); i += weight_layout.columns)
      evaluation.outputs[0].set_real(written++, matrix.real(i));
  }
}

} // namespace ingot::translator
