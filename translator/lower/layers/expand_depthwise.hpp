// A pointwise convolution and the depthwise one after it, run depth first.
#pragma once

#include "lower/layers/dense.hpp"

namespace ingot::translator {

/// The operands are those of `expansion`, then those of `depthwise` without its input. The latter's filters and bias
/// have their channels filled up to a multiple of 16.
struct ExpandDepthwise final : Primitive {
  PanelMatMul expansion;
  DepthwiseConv depthwise;
  int64_t block = panel_width; ///< The channels that pass through a ring together.
  int64_t rings = 1;           ///< How many threads can share the work.

  ExpandDepthwise(PanelMatMul first, DepthwiseConv second)
      : expansion(std::move(first)), depthwise(std::move(second)) {}
  std::string_view name() const override { return "expand_depthwise"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return depthwise.infer(inputs); }
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;

  /// The position of the depthwise filters among the operands.
  size_t filters_input() const { return (expansion.has_bias ? 3 : 2) + expansion.epilogue.operand_count(); }
  /// The shape of the tensor that is never stored.
  Shape expanded_shape(Shape input) const;
};

} // namespace ingot::translator
