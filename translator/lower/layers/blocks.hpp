// The layers that read block-quantised weights. Their operands from 1 on are in BlockPanels.
#pragma once

#include "ops/integer/weight_only_matmul.hpp"
#include "target/target.hpp"
#include "weights/layouts/block_panels.hpp"

namespace ingot::translator {

struct PanelWeightOnlyMatMul final : WeightOnlyMatMul {
  /// How many threads may widen weights at once, each in scratch of its own. With none, registers have to do.
  int64_t tasks = 0;

  explicit PanelWeightOnlyMatMul(const WeightOnlyMatMul& plain) : WeightOnlyMatMul(plain) {}
  std::string attributes() const override { return BlockPanels{format}.name() + epilogue.attributes(); }
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& node, size_t index) const override { return is_epilogue_operand(node, index); }
  int64_t scratch_bytes(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<PanelWeightOnlyMatMul>(*this); }
};

struct PanelBlockGather final : BlockGather {
  using BlockGather::BlockGather;
  std::string attributes() const override { return BlockPanels{format}.name(); }
  void evaluate(Evaluation& evaluation) const override;
};

/// Each takes the result of the primitive, packs its weights, and adds the layer.
Value select_weight_only_matmul(Value x, const Target& target);
Value select_block_gather(Value x, const Target& target);

} // namespace ingot::translator
