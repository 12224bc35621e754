#include "lower/layers/blocks.hpp"

#include <algorithm>

#include "ingot/kernels/dense/block_layout.hpp"
#include "ops/integer/integer_ops.hpp"

namespace ingot::translator {

namespace {

Values with_packed_blocks(const Node& node, const BlockFormat& format, const Target& target) {
  const auto first = node.inputs.begin() + 1;
  const auto end = first + static_cast<int64_t>(format.operand_count());
  Values inputs = node.inputs;
  std::ranges::copy(BlockPanels{format}.pack({first, end}, target.knows_weights), inputs.begin() + 1);
  return inputs;
}

int64_t most_rows(Value x) { return element_count(x.shape(), 0, x.rank() - 1).upper(); }

} // namespace

void PanelWeightOnlyMatMul::evaluate(Evaluation& evaluation) const {
  BlockPanels{format}.unpack(std::span(evaluation.inputs).subspan(1));
  WeightOnlyMatMul::evaluate(evaluation);
}

bool PanelWeightOnlyMatMul::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, layout);
  return index == 0 ? is_rows(layout) : layout.is_dense();
}

bool PanelWeightOnlyMatMul::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return is_rows(layout);
}

int64_t PanelWeightOnlyMatMul::scratch_bytes(const Node& node) const {
  if (rounds_inputs()) return most_rows(node.inputs[0]) * rounded_row_bytes(format.depth, format.block);
  return tasks * widening_scratch(format.depth) * byte_size(DType::f32);
}

void PanelBlockGather::evaluate(Evaluation& evaluation) const {
  BlockPanels{format}.unpack(std::span(evaluation.inputs).subspan(1));
  BlockGather::evaluate(evaluation);
}

Value select_weight_only_matmul(Value x, const Target& target) {
  constexpr int64_t most_tasks = 8;
  PanelWeightOnlyMatMul layer(*x.from<WeightOnlyMatMul>());
  if (!layer.rounds_inputs() && !target.minimizes_ram && most_rows(x) >= least_widened_rows) {
    const int64_t strips = detail::ceil_div(layer.format.columns, widened_columns);
    layer.tasks = std::clamp<int64_t>(layer.multiply_adds(*x.node).upper() / detail::least_shared_work, 1,
                                      std::min(strips, most_tasks));
  }
  return x.graph().add(layer, with_packed_blocks(*x.node, layer.format, target))[0];
}

Value select_block_gather(Value x, const Target& target) {
  const BlockFormat& format = x.from<BlockGather>()->format;
  return x.graph().add(PanelBlockGather(format), with_packed_blocks(*x.node, format, target))[0];
}

} // namespace ingot::translator
