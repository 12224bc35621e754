#include "lower/layers/integer_conv.hpp"

namespace ingot::translator {

bool reads_planes(const IntegerConv& conv) {
  constexpr int64_t few_channels = 4;
  return conv.groups == 1 && conv.group_channels() <= few_channels;
}

detail::IntegerWinogradPlan winograd_plan(const IntegerConv& conv, const Shape& input) {
  return {input[0].upper(), conv.window.axes[0].outputs.upper(), conv.window.axes[1].outputs.upper(),
          conv.group_channels(), conv.outputs()};
}

void PackedIntegerConv::evaluate(Evaluation& evaluation) const {
  convolve(layout.unpack(*this, std::span(evaluation.inputs).subspan(1, filter_operands)), evaluation);
}

bool PackedIntegerConv::is_matvec(const Node& node) const {
  return layout.is_micro() && groups == 1 && element_count(node.types[0].shape) == outputs() &&
         (window.rank() == 0 || window.is_pointwise(node.inputs[0].shape()));
}

bool PackedIntegerConv::accepts_input(const Node& node, size_t index, const Layout& input) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, input);
  if (index != 0 || window.rank() == 0 || is_matvec(node)) return is_rows(input);
  return input.has_unit_inner_stride() || reads_planes(*this);
}

bool PackedIntegerConv::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& output) const {
  return is_rows(output);
}

bool PackedIntegerConv::may_overwrite(const Node& /*node*/, size_t index) const {
  return residual && index == residual_input();
}

int64_t PackedIntegerConv::scratch_bytes(const Node& node) const {
  if (layout.is_micro()) {
    if (is_depthwise() || is_matvec(node)) return 0;
    return detail::micro_scratch_bytes(depth(), outputs() / groups, reads_planes(*this) ? 1 : group_channels());
  }
  Shape padded = node.inputs[0].shape();
  for (int64_t i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    const Dim computed = allows_winograd ? floor_div(axis.outputs + 3, 4) * 4 : axis.outputs;
    padded[i + 1] = max((computed - 1) * axis.stride + axis.reach(), 0);
  }
  const int64_t image_bytes = max_bytes({DType::u8, padded});
  if (is_depthwise() || group_channels() % 4 != 0) return image_bytes + detail::image_slack;
  const int64_t direct_bytes = detail::OutlierRoom(image_bytes).bytes;
  if (!allows_winograd) return direct_bytes;
  const detail::IntegerWinogradPlan plan = winograd_plan(*this, node.inputs[0].shape());
  return std::max(direct_bytes, plan.slots * plan.slot_bytes() + image_bytes + detail::image_slack);
}

std::optional<int64_t> PackedIntegerConv::lead(const Node& node, size_t index, const Layout& input,
                                               const Layout& output) const {
  if (!layout.is_micro() || index != 0 || is_matvec(node) || (groups > 1 && !is_depthwise())) return std::nullopt;
  return window_lead(window, input, output);
}

} // namespace ingot::translator
