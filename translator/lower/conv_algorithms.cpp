#include "lower/conv_algorithms.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "ir/lineage.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

/// Filters without any tap yet.
Tensor only_gaps(Ints sizes) {
  Tensor filters(DType::f32, std::move(sizes));
  std::ranges::fill(filters.elements<float>(), -0.0F);
  return filters;
}

/// The filters, with no weight of the model's own that would pass for a gap.
Tensor present_taps(const Conv& conv, Value filters) {
  if (conv.has_gaps) return *filters.constant();
  Tensor taps(DType::f32, filters.constant()->sizes());
  std::ranges::transform(filters.constant()->elements<float>(), taps.elements<float>().begin(),
                         [](float weight) { return weight == 0 ? 0.0F : weight; });
  return taps;
}

/// The operands with new filters, and the bias repeated as often as the outputs are.
Values with_filters(const Conv& conv, Values inputs, Tensor filters, int64_t repeats) {
  inputs[1] =
      add_constant(inputs[0].graph(), std::move(filters), lineage_of(conv, {inputs[1]}), stored_type(inputs[1]));
  if (inputs.size() > 2)
    inputs[2] = reshape(expand(inputs[2], {repeats, inputs[2].dim(0)}), {inputs[2].dim(0) * repeats});
  return inputs;
}

} // namespace

Value widen(const Conv& conv, const Values& inputs, int64_t factor, const ConvLowering& add) {
  const PlaneWindow plane = as_plane(conv.window, inputs[0].shape());
  const WindowAxis& narrow = plane.window.axes[1];
  Conv wide = conv;
  wide.window = plane.window;
  wide.outputs *= factor;
  wide.has_gaps = true;
  WindowAxis& across = wide.window.axes[1];
  across.taps += (factor - 1) * narrow.stride;
  across.stride *= factor;
  across.outputs = ceil_div(narrow.outputs, factor);

  const int64_t channels = plane.input.back().value();
  const Tensor weights = present_taps(conv, inputs[1]);
  Tensor filters = only_gaps({1, wide.window.tap_count() * channels, wide.outputs});
  for (int64_t row = 0; row < conv.window.tap_count() * channels; ++row) {
    const int64_t tap_row = row / channels / narrow.taps;
    for (int64_t pixel = 0; pixel < factor; ++pixel) {
      const int64_t wide_row = row + (tap_row * (across.taps - narrow.taps) + pixel * narrow.stride) * channels;
      filters.copy_elements((wide_row * factor + pixel) * conv.outputs, weights, row * conv.outputs, conv.outputs);
    }
  }

  Values operands = with_filters(wide, inputs, filters, factor);
  operands[0] = reshape(inputs[0], plane.input);
  const Value sums = add(wide, operands);
  const Value pixels = reshape(sums, {sums.dim(0), sums.dim(1), across.outputs * factor, conv.outputs});
  return reshape(slice(pixels, 2, 0, narrow.outputs), conv.window.output_shape(inputs[0].shape(), conv.outputs));
}

Value pad_rows(const Conv& conv, const Values& inputs, const ConvLowering& add) {
  const PlaneWindow plane = as_plane(conv.window, inputs[0].shape());
  const WindowAxis& across = plane.window.axes[1];
  const Dim before = max(across.pad, 0);
  const Dim after = max((across.outputs - 1) * across.stride + across.reach() - across.pad - plane.input[2], 0);
  Conv inside = conv;
  inside.window = plane.window;
  inside.window.axes[1].pad = across.pad - before;
  Values operands = inputs;
  operands[0] = pad(reshape(inputs[0], plane.input), {0, 0, before, 0}, {0, 0, after, 0});
  return reshape(add(inside, operands), conv.window.output_shape(inputs[0].shape(), conv.outputs));
}

Value sum_channels(const Conv& conv, const Values& inputs, const ConvLowering& add) {
  Conv apart = conv;
  apart.groups = apart.outputs = inputs[0].dim(-1).value();
  apart.has_bias = false;
  const Value filters = transpose(reshape(inputs[1], {conv.window.tap_count(), apart.groups, 1}), {1, 0, 2});
  const Value sums = reduce(add(apart, {inputs[0], filters}), Fold::sum, {-1});
  return conv.has_bias ? sums + inputs[2] : sums;
}

Value split_dilation(const Conv& conv, const Values& inputs, const ConvLowering& add) {
  const PlaneWindow plane = as_plane(conv.window, inputs[0].shape());
  Conv dense = conv;
  dense.window = plane.window;
  Shape before(4, 0);
  Shape after(4, 0);
  for (size_t i = 0; i < 2; ++i) {
    WindowAxis& axis = dense.window.axes[i];
    const Dim whole_steps = floor_div(axis.pad, axis.dilation);
    before[i + 1] = axis.pad - whole_steps * axis.dilation;
    const Dim length = before[i + 1] + plane.input[i + 1];
    after[i + 1] = ceil_div(length, axis.dilation) * axis.dilation - length;
    axis = {axis.taps, 1, 1, whole_steps, ceil_div(axis.outputs, axis.dilation)};
  }

  const int64_t down = plane.window.axes[0].dilation;
  const int64_t across = plane.window.axes[1].dilation;
  const Value x = pad(reshape(inputs[0], plane.input), before, after);
  const Dim& batch = x.dim(0);
  const Dim height = floor_div(x.dim(1), down);
  const Dim width = floor_div(x.dim(2), across);
  const Value images = transpose(reshape(x, {batch, height, down, width, across, x.dim(3)}), {0, 2, 4, 1, 3, 5});
  Values operands = inputs;
  operands[0] = reshape(images, {batch * down * across, height, width, x.dim(3)});

  const Value sums = add(dense, operands);
  const Value woven =
      transpose(reshape(sums, {batch, down, across, sums.dim(1), sums.dim(2), conv.outputs}), {0, 3, 1, 4, 2, 5});
  Value result = reshape(woven, {batch, sums.dim(1) * down, sums.dim(2) * across, conv.outputs});
  for (int64_t i = 0; i < 2; ++i) result = slice(result, i + 1, 0, plane.window.axes[i].outputs);
  return reshape(result, conv.window.output_shape(inputs[0].shape(), conv.outputs));
}

Value stack_planes(const Conv& conv, Values inputs, const ConvLowering& add) {
  const Shape volume = inputs[0].shape();
  Conv flat = conv;
  flat.window.axes.erase(flat.window.axes.begin());
  inputs[0] = reshape(inputs[0], {volume[0] * volume[1], volume[2], volume[3], volume[4]});
  return reshape(add(flat, inputs), conv.window.output_shape(volume, conv.outputs));
}

Value stack_taps(const Conv& conv, const Values& inputs, int64_t taps, const ConvLowering& add) {
  const PlaneWindow plane = as_plane(conv.window, inputs[0].shape());
  const WindowAxis& across = plane.window.axes[1];
  const int64_t pieces = (across.taps + taps - 1) / taps;
  const Dim length = across.outputs + (taps - 1);
  const Dim after = length + (pieces - 1) * taps - across.pad - plane.input[2];
  const Value x = pad(reshape(inputs[0], plane.input), {0, 0, across.pad, 0}, {0, 0, after, 0});
  Values shifted;
  for (int64_t piece = 0; piece < pieces; ++piece) shifted.push_back(slice(x, 2, piece * taps, length));

  const int64_t tap_rows = plane.window.axes[0].taps;
  const Dim per_tap = x.dim(3) * conv.outputs;
  Graph& graph = x.graph();
  const Value weights =
      add_constant(graph, present_taps(conv, inputs[1]), lineage_of(conv, {inputs[1]}), stored_type(inputs[1]));
  const Value filters = pad(reshape(weights, {tap_rows, across.taps, per_tap}), {0, 0, 0},
                            {0, pieces * taps - across.taps, 0}, Padding::constant, graph.add_constant(only_gaps({})));
  Values operands = inputs;
  operands[0] = concat(shifted, 3);
  operands[1] = reshape(transpose(reshape(filters, {tap_rows, pieces, taps, per_tap}), {0, 2, 1, 3}),
                        {1, x.dim(3) * (tap_rows * pieces * taps), conv.outputs});
  Conv shorter = conv;
  shorter.window = plane.window;
  shorter.has_gaps = across.taps % taps != 0;
  shorter.window.axes[1] = {taps, 1, 1, 0, across.outputs};
  return reshape(add(shorter, operands), conv.window.output_shape(inputs[0].shape(), conv.outputs));
}

Value merge_groups(const Conv& conv, const Values& inputs, int64_t factor, const ConvLowering& add) {
  Conv merged = conv;
  merged.groups /= factor;
  merged.has_gaps = true;
  const int64_t taps = conv.window.tap_count();
  const int64_t channels = inputs[0].dim(-1).value() / conv.groups;
  const int64_t columns = conv.outputs / conv.groups;

  const Tensor weights = present_taps(conv, inputs[1]);
  Tensor filters = only_gaps({merged.groups, taps * channels * factor, columns * factor});
  for (int64_t row = 0; row < conv.groups * taps * channels; ++row) {
    const int64_t group = row / channels / taps;
    const int64_t member = group % factor;
    const int64_t merged_row =
        ((group / factor * taps + row / channels % taps) * factor + member) * channels + row % channels;
    filters.copy_elements((merged_row * factor + member) * columns, weights, row * columns, columns);
  }
  return add(merged, with_filters(merged, inputs, filters, 1));
}

Value gather_phases(const Conv& conv, const Values& inputs, const ConvLowering& add) {
  // With o + pad = q * stride + phase, output o takes input q - j through tap phase + j * stride.
  Conv ordinary = conv;
  ordinary.window.transposed = false;
  Ints all_taps;
  int64_t phases = 1;
  for (WindowAxis& axis : ordinary.window.axes) {
    all_taps.push_back(axis.taps);
    phases *= axis.stride;
    ordinary.has_gaps |= axis.taps % axis.stride != 0;
    const int64_t taps = (axis.taps + axis.stride - 1) / axis.stride;
    axis = {taps, 1, 1, taps - 1, ceil_div(axis.outputs + axis.pad, axis.stride)};
  }
  ordinary.outputs *= phases;

  const int64_t channels = inputs[0].dim(-1).value();
  const Tensor weights = present_taps(conv, inputs[1]);
  Tensor filters = only_gaps({1, ordinary.window.tap_count() * channels, ordinary.outputs});
  Ints position(all_taps.size());
  int64_t source = 0;
  do {
    int64_t tap = 0;
    int64_t phase = 0;
    for (size_t i = 0; i < position.size(); ++i) {
      const int64_t stride = conv.window.axes[i].stride;
      tap = (tap + 1) * ordinary.window.axes[i].taps - 1 - position[i] / stride;
      phase = phase * stride + position[i] % stride;
    }
    for (int64_t channel = 0; channel < channels; ++channel, source += conv.outputs) {
      filters.copy_elements(((tap * channels + channel) * phases + phase) * conv.outputs, weights, source,
                            conv.outputs);
    }
  } while (advance(position, all_taps));

  const Value sums = add(ordinary, with_filters(ordinary, inputs, filters, phases));
  const int64_t rank = conv.window.rank();
  Shape split(sums.shape().begin(), sums.shape().end() - 1);
  Shape joined{sums.dim(0)};
  Ints order{0};
  for (int64_t i = 0; i < rank; ++i) {
    split.emplace_back(conv.window.axes[i].stride);
    joined.push_back(sums.dim(i + 1) * conv.window.axes[i].stride);
    order.insert(order.end(), {i + 1, rank + i + 1});
  }
  split.emplace_back(conv.outputs);
  joined.emplace_back(conv.outputs);
  order.push_back(2 * rank + 1);
  Value result = reshape(transpose(reshape(sums, split), order), joined);
  for (int64_t i = 0; i < rank; ++i)
    result = slice(result, i + 1, conv.window.axes[i].pad, conv.window.axes[i].outputs);
  return result;
}

} // namespace ingot::translator
