// Chooses the kernels for layers with integer weights.
#include <algorithm>

#include "lower/layers/integer_conv.hpp"
#include "lower/selection.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {
namespace {

/// How `x` will lie in memory, if the tensor that it is a view of is dense. A wrong guess costs only speed.
Layout likely_layout(Value x) {
  const auto* view = x.from<ViewPrimitive>();
  const std::optional<Layout> layout = view != nullptr ? view->apply(likely_layout(x.operand(0))) : std::nullopt;
  return layout.value_or(Layout::dense(x.shape()));
}

Runs runs_for(const IntegerConv& conv, Value input) {
  if (conv.window.rank() == 0) return Runs::rows;
  const WindowAxis& along = conv.window.axes.back();
  if (conv.groups > 1 || (along.dilation > 1 && along.taps > 1)) return Runs::taps;
  if (!reads_planes(conv) || along.taps < 3) return Runs::rows;
  const Layout layout = likely_layout(input);
  return !layout.has_unit_inner_stride() && layout.strides[conv.window.rank()] == 1 ? Runs::planes : Runs::rows;
}

IntegerLayout layout_for(const IntegerConv& conv, Value input, const IntegerFilters& filters, const Target& target) {
  using enum IntegerLayout::Kind;
  const bool is_all_int8 = input.dtype() == DType::i8 && conv.dtype == DType::i8 && conv.input_zero;
  if (target.integer_kernels == IntegerKernels::micro && is_all_int8 && fits_micro_layouts(filters))
    return {conv.is_depthwise() ? micro_depthwise : micro};
  return conv.is_depthwise() ? IntegerLayout{depthwise} : IntegerLayout{panels, runs_for(conv, input)};
}

bool may_gain_by_winograd(const PackedIntegerConv& conv, Value input) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  constexpr int64_t avx2_lanes = 8;
  return conv.layout.kind == IntegerLayout::Kind::panels && conv.layout.runs == Runs::rows &&
         !conv.has_weight_zeros() && conv.window.rank() == 2 && std::ranges::all_of(conv.window.axes, is_plain) &&
         conv.group_channels() % 4 == 0 &&
         winograd_plan(conv, input.shape()).pays(detail::IntegerWinogradCosts::with_saturating_dot(avx2_lanes));
}

} // namespace

Value select_integer_conv(Value x, const Target& target) {
  const IntegerConv& conv = *x.from<IntegerConv>();
  const IntegerFilters filters = filters_of(x);
  PackedIntegerConv layer(conv, layout_for(conv, x.operand(0), filters, target));
  Values tables;
  for (Tensor& table : layer.layout.pack(conv, filters)) tables.push_back(x.graph().add_constant(std::move(table)));
  layer.filter_operands = tables.size();
  layer.allows_winograd = !target.minimizes_ram && may_gain_by_winograd(layer, x.operand(0));
  Values inputs = operands_besides_filters(x);
  inputs.insert(inputs.begin() + 1, tables.begin(), tables.end());
  return x.graph().add(layer, inputs)[0];
}

} // namespace ingot::translator
