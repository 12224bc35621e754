// Convolutions and matrix products of 8-bit codes with constant integer weights.
#pragma once

#include "ops/elementwise/epilogue.hpp"
#include "ops/integer/integer_ops.hpp"
#include "ops/integer/overlap.hpp"

namespace ingot::translator {

/// The first operand is [batch, space..., channels] with one or two axes of space, or for a window without axes
/// [..., channels]. Then come its zero point, unless that is known; a residual's operand; and the epilogue's operands.
///
/// An int32 result is the sums of (code - zero) * weight. For the others, these are scaled and get a bias.
struct IntegerConv final : WithEpilogue, Overlapping {
  Window window;
  int64_t groups = 1;
  /// int16 [outputs, taps, channels of a group], without zero points. Those of an output span at most 255.
  Tensor weights;
  std::vector<double> scales;
  std::vector<double> biases;
  std::optional<int32_t> input_zero;

  DType dtype = DType::i32;
  /// For int8.
  Codes codes;
  /// Adds to those codes an operand of their shape, or one row.
  std::optional<Addition> residual;
  /// Whether it runs in the kernels for microcontrollers.
  bool compact = false;

  std::string_view name() const override;
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& node, size_t index) const override;
  int64_t scratch_bytes(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<IntegerConv>(*this); }
  std::optional<int64_t> lead(const Node& node, size_t index, const Layout& input, const Layout& output) const override;

  int64_t outputs() const { return weights.sizes()[0]; }
  int64_t group_channels() const { return weights.sizes()[2]; }
  int64_t depth() const { return weights.sizes()[1] * group_channels(); }
  std::span<const int16_t> filter(int64_t output) const;
  bool is_depthwise() const { return groups > 1 && groups == outputs() && group_channels() == 1; }
  /// Whether it is compact, and multiplies a single row.
  bool is_matvec(const Node& node) const;
  size_t residual_input() const { return input_zero ? 1 : 2; }
};

/// Sums of this many products of bytes fit 32 bits.
constexpr int64_t deepest_integer_product = 32768;

/// `matrices` holds whole numbers, as [groups, taps * channels of a group, outputs of a group] or [depth, outputs].
IntegerConv integer_conv_of(const Window& window, const Tensor& matrices);

} // namespace ingot::translator
