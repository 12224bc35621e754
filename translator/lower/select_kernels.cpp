// Chooses a kernel for each convolution, product and pool, and packs the weights as that kernel reads them.
#include <algorithm>

#include "ir/lineage.hpp"
#include "lower/conv_algorithms.hpp"
#include "lower/first_layers.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/pool.hpp"
#include "ops/reduction/reduce.hpp"
#include "passes/rewriter.hpp"
#include "target/conv_cost.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// Where the left operand is x times one factor for each step along the depth, as after squeeze-and-excite, and the
/// weights are the smaller, they take the factors.
void move_factors_to_weights(Values& inputs) {
  const Value left = inputs[0];
  const auto* map = left.from<Map>();
  if (map == nullptr || left.uses() != 1 || map->program.size() != 3 || map->program.back().op != MapOp::mul) return;
  if (left.node->inputs.size() != 2 || inputs[1].rank() != 3 ||
      2 * max_bytes(inputs[1].type()) > max_bytes(left.type()))
    return;
  for (size_t side = 0; side < 2; ++side) {
    const Value factors = left.operand(side);
    const Value x = left.operand(1 - side);
    if (x.shape() != left.shape() || element_count(factors.shape()) != left.dim(-1) || factors.dim(-1) != left.dim(-1))
      continue;
    inputs[0] = x;
    inputs[1] = inputs[1] * reshape(factors, {left.dim(-1), 1});
    return;
  }
}

bool is_worth_packing(Value left, Value right, const Target& target) {
  if (right.dtype() != DType::f32 || !right.dim(-1).is_constant() || right.dim(-1) == 0) return false;
  const int64_t columns = right.dim(-1).value();
  if (right.constant() != nullptr) {
    const int64_t filling = (panel_width - columns % panel_width) % panel_width;
    return target.has_room_for_weights || filling * 32 <= columns;
  }
  // A copy at run time pays where many rows pass over long lines, each of which would take a page of its own.
  const Dim rows = right.rank() == 2 ? element_count(left.shape(), 0, left.rank() - 1) : left.dim(-2);
  return target.has_room_for_weights && rows.upper() >= 96 && columns >= 256 && right.dim(-2).upper() >= 128;
}

/// Where the columns would leave most of each vector empty, the vectors run along another axis.
Value add_narrow_product(const MatMul& product, const Values& inputs) {
  const Value left = inputs[0];
  const Value right = inputs[1];
  if (left.dtype() != DType::f32 || right.rank() != 2 || !product.epilogue.empty()) return {};
  Value sums;
  if (left.constant() != nullptr && left.rank() == 2 &&
      2 * right.dim(1).upper() <= std::min(panel_width, left.dim(0).value())) {
    MatMul swapped;
    swapped.packed_columns = left.dim(0).value();
    sums = transpose(left.graph().add(swapped, {transpose(right, {1, 0}), pack_panels(transpose(left, {1, 0}))})[0],
                     {1, 0});
  } else if (right.dim(1) == 1 && right.dim(0).upper() >= 3 * panel_width) {
    sums = reduce(left * transpose(right, {1, 0}), Fold::sum, {-1});
  }
  return sums && product.has_bias ? sums + inputs[2] : sums;
}

/// Gives no value if the product is best as it is.
Value improve_product(MatMul product, Values inputs, const Target& target) {
  if (const Value narrow = target.has_room_for_weights ? add_narrow_product(product, inputs) : Value{}) return narrow;
  const Value right = inputs[1];
  if (!is_worth_packing(inputs[0], right, target)) return {};
  product.packed_columns = right.dim(-1).value();
  inputs[1] = pack_panels(right);
  if (target.has_room_for_weights) move_factors_to_weights(inputs);
  return right.graph().add(product, inputs)[0];
}

Value add_direct(Conv conv, Values inputs) {
  conv.filters = Conv::Filters::panels;
  inputs[1] = pack_panels(inputs[1]);
  return inputs[0].graph().add(conv, inputs)[0];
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
  inputs[1] = reshape(transpose(inputs[1], {1, 0, 2}), {conv.window.tap_count(), conv.outputs});
  conv.groups = conv.outputs;
  conv.filters = Conv::Filters::depthwise;
  return inputs[0].graph().add(conv, inputs)[0];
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

Value add_winograd(const Conv& conv, const Values& inputs, const WinogradAlgorithm& form) {
  const auto tiled = [&](const Conv& plain, const Values& operands) {
    WinogradTiling tiling = form.tiling;
    if (plain.has_gaps) {
      tiling.short_channels = inputs[0].dim(-1).value();
      tiling.short_taps = conv.window.tap_count() / plain.window.axes[0].taps % form.stacked_taps;
    }
    return winograd_conv(plain, operands, tiling);
  };
  const auto stacked = [&](const Conv& dense, const Values& operands) {
    return form.stacked_taps > 0 ? stack_taps(dense, operands, form.stacked_taps, tiled) : tiled(dense, operands);
  };
  return form.splits_dilation ? split_dilation(conv, inputs, stacked) : stacked(conv, inputs);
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

Value add_cheapest(const Conv& conv, const Values& inputs) {
  const PlaneWindow plane = as_plane(conv.window, inputs[0].shape());
  if (plane.window.rank() != 2) return add_direct(conv, inputs);
  const PlaneConv sizes{plane.window,           plane.input[0].upper(), plane.input[1].upper(),
                        plane.input[2].upper(), plane.input[3].value(), conv.outputs};
  if (std::min({sizes.batch, sizes.height(), sizes.width()}) <= 0) return add_direct(conv, inputs);

  const auto [form, direct_cycles] = best_direct(sizes);
  const double summing_cycles = conv.outputs == 1 && sizes.channels > 1 ? channel_sum_cycles(sizes) : direct_cycles;
  // Winograd costs memory and a little precision, so it has to win clearly. It knows only the gaps of stack_taps.
  if (const auto winograd = best_winograd(sizes); winograd && !conv.has_gaps &&
                                                  winograd->cycles < 0.9 * std::min(direct_cycles, summing_cycles) &&
                                                  !may_hide_outliers(inputs[0], inputs[1])) {
    return add_winograd(conv, inputs, winograd->choice);
  }
  if (summing_cycles < direct_cycles) return sum_channels(conv, inputs, add_depthwise);
  const auto add = [pads = form.pads_rows](const Conv& wide, const Values& operands) {
    return pads ? pad_lines(wide, operands, add_direct) : add_direct(wide, operands);
  };
  return form.widening > 1 ? widen(conv, inputs, form.widening, add) : add(conv, inputs);
}

Value add_conv(const Conv& conv, Values inputs, const Target& target) {
  const bool is_float32 = inputs[0].dtype() == DType::f32;
  if (conv.groups == 1 && !conv.has_gaps && conv.window.is_pointwise(inputs[0].shape())) {
    MatMul product;
    product.has_bias = conv.has_bias;
    product.epilogue = conv.epilogue;
    inputs[1] = squeeze(inputs[1], {0});
    const Value improved = improve_product(product, inputs, target);
    return improved ? improved : inputs[0].graph().add(product, inputs)[0];
  }
  if (!is_float32 || conv.outputs == 0 || inputs[0].dim(-1) == 0) return add_direct(conv, inputs);
  if (conv.groups > 1 && inputs[0].dim(-1) == conv.groups && conv.outputs / conv.groups < panel_width) {
    return add_depthwise(conv, inputs);
  }
  if (!target.has_room_for_weights || inputs[1].constant() == nullptr || !conv.epilogue.empty())
    return add_direct(conv, inputs);

  const auto again = [&](const Conv& form, const Values& operands) { return add_conv(form, operands, target); };
  if (is_one_plane_thick(conv.window, inputs[0].shape())) return stack_planes(conv, inputs, again);
  if (conv.groups > 1) {
    const int64_t factor = groups_to_merge(conv);
    return factor > 1 ? merge_groups(conv, inputs, factor, again) : add_direct(conv, inputs);
  }
  if (conv.window.transposed)
    return gains_from_phases(conv) ? gather_phases(conv, inputs, again) : add_direct(conv, inputs);
  return add_cheapest(conv, inputs);
}

/// A pool with one window over all of each image is a reduction.
Value lower_pool(const Pool& layer, Value x) {
  if (layer.pooling == Pooling::arg_max || !layer.epilogue.empty()) return {};
  for (int64_t i = 0; i < layer.window.rank(); ++i) {
    const WindowAxis& axis = layer.window.axes[i];
    if (axis.outputs != 1 || axis.pad != 0 || axis.dilation != 1 || x.dim(i + 1) != axis.taps) return {};
  }
  const Fold fold = layer.pooling == Pooling::max ? Fold::max : layer.pooling == Pooling::sum ? Fold::sum : Fold::mean;
  return reduce(x, fold, axis_range(1, x.rank() - 1));
}

Value select_kernel(Value result, const Target& target) {
  const Values& inputs = result.node->inputs;
  if (const auto* conv = result.from<Conv>()) {
    return conv->filters == Conv::Filters::matrices ? add_conv(*conv, inputs, target) : Value{};
  }
  if (const auto* product = result.from<MatMul>()) {
    return product->packed_columns == 0 ? improve_product(*product, inputs, target) : Value{};
  }
  const auto* layer = result.from<Pool>();
  return layer != nullptr ? lower_pool(*layer, inputs[0]) : Value{};
}

} // namespace

bool select_kernels(Graph& graph, const Options& options) {
  const Target target = target_of(options);
  return rewrite(graph, value_rule([&](Value result) { return select_kernel(result, target); }));
}

} // namespace ingot::translator
