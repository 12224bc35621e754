// Layers that turn narrow weights into float32 in the workspace, for the next layer. They are never folded.
#pragma once

#include "ops/integer/weight_only_matmul.hpp"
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

/// From values in BitPanels, and scales and zero points in Panels, to the matrix in Panels.
struct WidenBlocks final : Primitive {
  BitPanels layout;
  int64_t block;

  WidenBlocks(BitPanels packing, int64_t rows) : layout(packing), block(rows) {}
  std::string_view name() const override { return "widen_weights"; }
  std::string attributes() const override { return text("{} in blocks of {}", layout.name(), block); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
};

/// What Panels::pack() would make of the matrix that `weights` stand for.
Value widened_panels(const BlockTables& weights);

} // namespace ingot::translator
