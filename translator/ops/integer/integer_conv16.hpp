// A convolution of int16 activations with int8 weights, as the kernels for microcontrollers take it.
#pragma once

#include "ops/dense/overlap.hpp"
#include "ops/integer/integer_conv.hpp"

namespace ingot::translator {

/// The operands are [batch, space..., channels] with one or two axes of space, and the tables of MicroFilters or, if it
/// is depthwise, of MicroDepthwiseFilters. Otherwise it has one group.
struct IntegerConv16 final : Primitive, Overlapping {
  Window window;
  bool is_depthwise = false;
  int32_t input_zero = 0;
  OutputQuantization result;

  std::string_view name() const override { return is_depthwise ? "integer_depthwise16" : "integer_conv16"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;
  std::optional<int64_t> lead(const Node& node, size_t index, const Layout& input, const Layout& output) const override;

private:
  int64_t depth(int64_t channels) const { return window.tap_count() * (is_depthwise ? 1 : channels); }
};

/// The scales and biases of `filters` give steps of the result. Nothing if the weights do not fit int8, or a sum could
/// overflow.
Value integer_conv16(const IntegerConv16& layer, const IntegerFilters& filters, Value x);

} // namespace ingot::translator
