// A convolution with unit strides in one group, by Winograd's method.
#pragma once

#include "ops/dense/conv.hpp"

namespace ingot::translator {

struct WinogradTiling {
  /// The outputs of a tile along the two axes of as_plane().
  int64_t height = 1;
  int64_t width = 1;
  int64_t block = 1; ///< The tiles that are transformed and multiplied together.
  int64_t slots = 1; ///< How many blocks can be under way at once.
  /// Where the filters have gaps: the last `short_channels` channels have only `short_taps` taps in each line.
  int64_t short_channels = 0;
  int64_t short_taps = 0;
};

/// Its operands are those of `direct`, with the filters transformed and packed.
struct WinogradConv final : WithEpilogue {
  Conv direct;
  /// The filters as they were, with which the evaluator judges the transforms too.
  Tensor matrices;
  WinogradTiling tiling;

  std::string_view name() const override { return "winograd_conv"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return direct.infer(inputs); }
  void evaluate(Evaluation& evaluation) const override;
  /// Those of the direct method, so that rates compare.
  Dim multiply_adds(const Node& node) const override { return direct.multiply_adds(node); }
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;
  bool may_overwrite(const Node& node, size_t index) const override { return is_epilogue_operand(node, index); }
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<WinogradConv>(*this); }
};

/// `inputs` are those of `direct`, whose filters must be constant matrices of float32.
Value winograd_conv(const Conv& direct, Values inputs, const WinogradTiling& tiling);

} // namespace ingot::translator
