// Chooses the algorithm and the kernel for a convolution.
#include <algorithm>

#include "ir/builder.hpp"
#include "ir/evaluator.hpp"
#include "ir/lineage.hpp"
#include "lower/conv_algorithms.hpp"
#include "lower/layers/blocks.hpp"
#include "lower/layers/dense.hpp"
#include "lower/layers/widening.hpp"
#include "lower/layers/winograd.hpp"
#include "lower/selection.hpp"
#include "passes/first_layers.hpp"
#include "target/conv_cost.hpp"

namespace ingot::translator {
namespace {

Value add_direct(const Conv& conv, const Values& inputs) {
  return add_packed(DirectConv(conv, {conv.outputs / conv.groups}), inputs)[0];
}

/// Each group has one channel. One with several outputs reads as many copies of it.
Value add_depthwise(Conv conv, Values inputs) {
  Shape shape = inputs[0].shape();
  if (conv.outputs != conv.groups) {
    shape.emplace_back(conv.outputs / conv.groups);
    const Value copies = expand(unsqueeze(inputs[0], {-1}), shape);
    shape.pop_back();
    shape.back() = conv.outputs;
    inputs[0] = reshape(copies, shape);
  }
  conv.groups = conv.outputs;
  return add_packed(DepthwiseConv(conv, {}), inputs)[0];
}

/// The most groups that together fill no more than one panel.
int64_t groups_to_merge(const Conv& conv) {
  int64_t factor = std::max<int64_t>(panel_width / (conv.outputs / conv.groups), 1);
  while (conv.groups % factor != 0) --factor;
  return factor;
}

/// Whether a transposed convolution is better off as an ordinary one: its stride is 1, or all its phases together fill
/// their vectors much better than each alone.
bool gains_from_phases(const Conv& conv) {
  int64_t phases = 1;
  int64_t taps = 1;
  for (const WindowAxis& axis : conv.window.axes) {
    if (axis.dilation != 1 || axis.pad.lower() < 0 || axis.stride > axis.taps) return false;
    phases *= axis.stride;
    taps *= (axis.taps + axis.stride - 1) / axis.stride;
  }
  const auto panels = [](int64_t columns) { return (columns + panel_width - 1) / panel_width; };
  return phases == 1 || 4 * taps * panels(phases * conv.outputs) <= 3 * conv.window.tap_count() * panels(conv.outputs);
}

bool is_one_plane_thick(const Window& window, const Shape& input) {
  const WindowAxis& depth = window.axes[0];
  return window.rank() == 3 && depth.taps == 1 && depth.stride == 1 && depth.pad == 0 && depth.outputs == input[1];
}

Value add_winograd(const Conv& conv, const Values& inputs, const WinogradAlgorithm& algorithm) {
  const auto tiled = [&](const Conv& plain, const Values& operands) {
    WinogradTiling tiling = algorithm.tiling;
    if (plain.has_gaps) {
      tiling.short_channels = inputs[0].dim(-1).value();
      tiling.short_taps = conv.window.tap_count() / plain.window.axes[0].taps % algorithm.stacked_taps;
    }
    return winograd_conv(plain, operands, tiling);
  };
  const auto stacked = [&](const Conv& dense, const Values& operands) {
    return algorithm.stacked_taps > 0 ? stack_taps(dense, operands, algorithm.stacked_taps, tiled)
                                      : tiled(dense, operands);
  };
  return algorithm.splits_dilation ? split_dilation(conv, inputs, stacked) : stacked(conv, inputs);
}

/// Winograd's kernel looks for outliers in all channels together, so a raw feature with a large unit would hide them.
/// Its filters are then that much smaller than the others, or may become so in training.
bool may_hide_outliers(Value x, Value filters) {
  const int64_t channels = x.dim(-1).value();
  if (channels == 1 || follows_layers(x)) return false;
  if (lineage_of(filters) != 0) return true;
  const auto weights = filters.constant()->elements<float>();
  const int64_t outputs = filters.dim(-1).value();
  std::vector<double> squares(channels);
  for (int64_t i = 0; i < std::ssize(weights); ++i) squares[i / outputs % channels] += double(weights[i]) * weights[i];
  constexpr double most_norm_ratio = 16;
  const auto [least, most] = std::ranges::minmax(squares);
  return most > least * most_norm_ratio * most_norm_ratio;
}

/// No value if the direct method is best as it is.
Value add_faster(const Conv& conv, const Values& inputs, const Target& target) {
  const PlaneWindow plane = as_plane(conv.window, inputs[0].shape());
  if (plane.window.rank() != 2) return {};
  const PlaneConv sizes{plane.window,           plane.input[0].upper(), plane.input[1].upper(),
                        plane.input[2].upper(), plane.input[3].value(), conv.outputs};
  if (std::min({sizes.batch, sizes.height(), sizes.width()}) <= 0) return {};

  auto [algorithm, direct_cycles] = best_direct(sizes);
  const auto in_pairs = target.multiplies_bfloat16 && !conv.has_gaps ? bfloat16_cycles(sizes) : std::nullopt;
  if (in_pairs && *in_pairs < direct_cycles) {
    algorithm = {};
    direct_cycles = *in_pairs;
  }
  const double summing_cycles = conv.outputs == 1 && sizes.channels > 1 ? channel_sum_cycles(sizes) : direct_cycles;
  // Winograd costs memory and a little precision, so it has to win clearly, and more so over narrow weights. It knows
  // only the gaps of stack_taps.
  const double most_share = stored_type(inputs[1]) == DType::f32 ? 0.9 : 0.8;
  if (const auto winograd = best_winograd(sizes);
      winograd && !conv.has_gaps && winograd->cycles < most_share * std::min(direct_cycles, summing_cycles) &&
      !may_hide_outliers(inputs[0], inputs[1])) {
    return add_winograd(conv, inputs, winograd->choice);
  }
  if (summing_cycles < direct_cycles) return sum_channels(conv, inputs, add_depthwise);
  if (algorithm.widening == 1 && !algorithm.pads_rows) return {};
  const auto add = [pads = algorithm.pads_rows](const Conv& wide, const Values& operands) {
    return pads ? pad_rows(wide, operands, add_direct) : add_direct(wide, operands);
  };
  return algorithm.widening > 1 ? widen(conv, inputs, algorithm.widening, add) : add(conv, inputs);
}

/// The filters are BlockFilters. They stay narrow unless another algorithm than the direct one pays.
Value select_over_blocks(const Conv& conv, Values inputs, const Target& target) {
  Graph& graph = inputs[0].graph();
  const Node& filters = *inputs[1].node;
  const BlockWeights tables{filters.as<BlockFilters>()->format, filters.inputs};
  if (conv.window.is_pointwise(inputs[0].shape())) {
    // Under fewer rows, a detour of the weights through memory costs more than widening them in each tile.
    constexpr int64_t least_rows = 32;
    if (target.minimizes_ram || element_count(inputs[0].shape(), 0, inputs[0].rank() - 1).upper() < least_rows) {
      const Value sums = select_weight_only_matmul(weight_only_matmul(inputs[0], tables), target);
      return conv.has_bias ? sums + inputs[2] : sums;
    }
    MatMul product;
    product.has_bias = conv.has_bias;
    inputs[1] = widened_panels(tables);
    return graph.add(PanelMatMul(product, {conv.outputs}), inputs)[0];
  }
  if (target.has_room_for_weights) {
    Bindings none;
    std::vector<Tensor> operands;
    for (const Value table : tables.operands) operands.push_back(*table.constant());
    inputs[1] = graph.add_constant(evaluate(*filters.primitive, operands, filters.types, none)[0]);
    if (conv.window.transposed && gains_from_phases(conv)) return select_conv(conv, inputs, target);
    if (const Value faster = conv.window.transposed ? Value{} : add_faster(conv, inputs, target)) return faster;
  }
  inputs[1] = unsqueeze(widened_panels(tables), {0});
  return graph.add(DirectConv(conv, {conv.outputs}), inputs)[0];
}

} // namespace

Value select_conv(const Conv& conv, Values inputs, const Target& target) {
  if (inputs[1].from<BlockFilters>() != nullptr) return select_over_blocks(conv, inputs, target);
  const bool is_float32 = inputs[0].dtype() == DType::f32;
  if (conv.groups == 1 && !conv.has_gaps && conv.window.is_pointwise(inputs[0].shape())) {
    MatMul product;
    product.has_bias = conv.has_bias;
    product.epilogue = conv.epilogue;
    inputs[1] = squeeze(inputs[1], {0});
    const Value improved = select_matmul(product, inputs, target);
    return improved ? improved : inputs[0].graph().add(product, inputs)[0];
  }
  if (!is_float32 || conv.outputs == 0 || inputs[0].dim(-1) == 0) return add_direct(conv, inputs);
  if (conv.groups > 1 && inputs[0].dim(-1) == conv.groups && conv.outputs / conv.groups < panel_width) {
    return add_depthwise(conv, inputs);
  }
  if (!target.has_room_for_weights || inputs[1].constant() == nullptr || !conv.epilogue.empty())
    return add_direct(conv, inputs);

  const auto again = [&](const Conv& other, const Values& operands) { return select_conv(other, operands, target); };
  if (is_one_plane_thick(conv.window, inputs[0].shape())) return stack_planes(conv, inputs, again);
  if (conv.groups > 1) {
    const int64_t factor = groups_to_merge(conv);
    return factor > 1 ? merge_groups(conv, inputs, factor, again) : add_direct(conv, inputs);
  }
  if (conv.window.transposed)
    return gains_from_phases(conv) ? gather_phases(conv, inputs, again) : add_direct(conv, inputs);
  const Value faster = add_faster(conv, inputs, target);
  return faster ? faster : add_direct(conv, inputs);
}

} // namespace ingot::translator
