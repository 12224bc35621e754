// A convolution with unit strides in one group, by Winograd's method.
#pragma once

#include "ops/dense/conv.hpp"
#include "target/conv_cost.hpp"

namespace ingot::translator {

/// Its filters are transformed, and in Panels. Its multiply-adds are those of the direct method, so that rates compare.
struct WinogradConv final : Conv {
  /// The filters as they were, with which the evaluator judges the transforms too.
  Tensor matrices;
  WinogradTiling tiling;

  WinogradConv(const Conv& conv, Tensor filters, WinogradTiling tiles)
      : Conv(conv), matrices(std::move(filters)), tiling(tiles) {}
  std::string_view name() const override { return "winograd_conv"; }
  std::string attributes() const override;
  void evaluate(Evaluation& evaluation) const override;
  bool takes_epilogue(const Node& /*node*/) const override { return true; }
  int64_t scratch_bytes(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<WinogradConv>(*this); }
};

/// `inputs` are those of `direct`, whose filters must be constant matrices of float32.
Value winograd_conv(const Conv& direct, Values inputs, const WinogradTiling& tiling);

} // namespace ingot::translator
