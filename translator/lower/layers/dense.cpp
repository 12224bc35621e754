#include "lower/layers/dense.hpp"

#include "ops/integer/integer_ops.hpp"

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

void PanelWeightOnlyMatMul::evaluate(Evaluation& evaluation) const {
  for (const size_t table : {2, 3}) evaluation.inputs[table] = Panels{columns}.unpack(evaluation.inputs[table]);
  Packed::evaluate(evaluation);
}

bool PanelWeightOnlyMatMul::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, layout);
  return index == 0 ? is_rows(layout) : layout.is_dense();
}

bool PanelWeightOnlyMatMul::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return is_rows(layout);
}

} // namespace ingot::translator
