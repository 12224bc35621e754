// Convolutions and matrix products of 8-bit values with constant integer weights.
#pragma once

#include "ops/elementwise/epilogue.hpp"
#include "ops/integer/integer_ops.hpp"

namespace ingot::translator {

/// The three constant operands of an IntegerConv, as passes work on them.
struct IntegerFilters {
  /// int16 [outputs, taps, channels of a group], without zero points. Those of an output span at most 255.
  Tensor weights;
  std::vector<double> scales{};
  std::vector<double> biases{};

  int64_t outputs() const { return weights.sizes()[0]; }
  int64_t depth() const { return weights.sizes()[1] * weights.sizes()[2]; }
  std::span<const int16_t> filter(int64_t output) const;
};

/// The first operand is [batch, space..., channels] with one or two axes of space, or for a window without axes
/// [..., channels]. Then come the filters; the input's zero point, unless that is known; a residual's operand; and the
/// epilogue's operands.
///
/// An int32 result is the sums of (input - zero) * weight. For the others, these are scaled and get a bias.
struct IntegerConv : WithEpilogue {
  Window window;
  int64_t groups = 1;
  Ints filter_sizes; ///< Those of IntegerFilters::weights.
  size_t filter_operands = 3;
  std::optional<int32_t> input_zero;

  DType dtype = DType::i32;
  /// For int8.
  OutputQuantization result;
  /// Adds to that result an operand of its shape, or one row.
  std::optional<Addition> residual;

  std::string_view name() const override;
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<IntegerConv>(*this); }

  int64_t outputs() const { return filter_sizes[0]; }
  int64_t group_channels() const { return filter_sizes[2]; }
  int64_t depth() const { return filter_sizes[1] * group_channels(); }
  bool is_depthwise() const { return groups > 1 && groups == outputs() && group_channels() == 1; }
  size_t zero_input() const { return 1 + filter_operands; }
  size_t residual_input() const { return zero_input() + (input_zero ? 0 : 1); }

protected:
  void convolve(const IntegerFilters& filters, Evaluation& evaluation) const;
};

/// Sums of this many products of bytes fit 32 bits.
constexpr int64_t deepest_integer_product = 32768;

/// `matrices` holds whole numbers, as [groups, taps * channels of a group, outputs of a group] or [depth, outputs].
IntegerFilters integer_filters(const Tensor& matrices, const Window& window);

/// `operands` are all but the filters. The layer's groups follow from them.
Value integer_conv(IntegerConv layer, const IntegerFilters& filters, Values operands);

// What integer_conv() was given for `x`.

IntegerFilters filters_of(Value x);
Values operands_besides_filters(Value x);

} // namespace ingot::translator
