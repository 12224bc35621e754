// Convolution and its transpose, over channels-last tensors.
#pragma once

#include "ops/dense/window.hpp"
#include "ops/elementwise/epilogue.hpp"

namespace ingot::translator {

/// The operands are the input, the filters as [groups, taps * channels of a group, outputs of a group] and, with
/// `has_bias`, one number for each output channel.
struct Conv : WithEpilogue {
  Window window;
  int64_t groups = 1;
  int64_t outputs = 1; ///< The channels of the result.
  bool has_bias = false;
  bool has_gaps = false; ///< Whether a weight of -0 stands for no tap, which ignores even an infinity or a NaN.

  std::string_view name() const override { return window.transposed ? "conv_transpose" : "conv"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool takes_epilogue(const Node& node) const override;
  bool may_overwrite(const Node& node, size_t index) const override { return is_epilogue_operand(node, index); }
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<Conv>(*this); }
};

/// `x` is [batch, space..., channels], and so is the result. The weights are as ONNX has them: [outputs, channels of a
/// group, taps...], or for a transposed window [channels, outputs of a group, taps...]. The bias may be absent.
Value conv(Value x, Value weights, Value bias, const Window& window, int64_t groups = 1);

} // namespace ingot::translator
