// Layers that turn narrow weights into float32 in the workspace, for the next layer. They are never folded.
#pragma once

#include "weights/layouts/block_panels.hpp"
#include "weights/layouts/panels.hpp"

namespace ingot::translator {

/// Converts each element.
struct WidenNumbers final : Primitive {
  std::string_view name() const override { return "widen_weights"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {{DType::f32, inputs[0].shape}}; }
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
};

/// From weights in BlockPanels to the matrix in Panels.
struct WidenBlocks final : Primitive {
  BlockPanels layout;

  explicit WidenBlocks(BlockPanels packing) : layout(packing) {}
  std::string_view name() const override { return "widen_weights"; }
  std::string attributes() const override { return layout.name(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
};

/// What Panels::pack() would make of the matrix that `weights` stand for.
Value widened_panels(const BlockWeights& weights);

} // namespace ingot::translator
