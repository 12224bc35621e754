#include "ops/elementwise/epilogue.hpp"

#include <algorithm>

#include "ir/graph.hpp"

namespace ingot::translator {

size_t Epilogue::operand_count() const {
  size_t count = 0;
  for (const MapStep& step : program) {
    if (step.op == MapOp::operand) count = std::max(count, step.operand);
  }
  return count;
}

std::string Epilogue::attributes() const { return empty() ? "" : " then " + to_string(program); }

void Epilogue::apply(Evaluation& evaluation) const {
  if (empty()) return;
  std::vector<Tensor> operands{evaluation.outputs[0]};
  operands.insert(operands.end(), evaluation.inputs.end() - static_cast<int64_t>(operand_count()),
                  evaluation.inputs.end());
  run_program(program, operands, evaluation.outputs[0]);
}

bool WithEpilogue::takes_epilogue(const Node& node) const { return node.types[0].dtype == DType::f32; }

bool WithEpilogue::accepts_operand(const Node& node, const Layout& layout) const {
  const std::optional<Layout> matrix = as_matrix(layout, node.types[0].shape);
  return matrix && matrix->has_unit_inner_stride();
}

bool WithEpilogue::is_epilogue_operand(const Node& node, size_t index) const {
  return index >= own_inputs(node.inputs.size());
}

std::optional<Layout> as_matrix(const Layout& operand, const Shape& result) {
  if (result.empty()) return operand.reshaped({1, 1});
  const int64_t last = std::ssize(result) - 1;
  const Dim rows = element_count(operand.shape, 0, last);
  if (rows != 1 && rows != element_count(result, 0, last)) return std::nullopt;
  return operand.reshaped({rows, operand.shape.back()});
}

} // namespace ingot::translator
