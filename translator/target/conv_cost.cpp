#include "target/conv_cost.hpp"

#include <algorithm>

#include "ingot/kernels/dense/winograd_layout.hpp"

namespace ingot::translator {
namespace {

using detail::round_up;

constexpr int64_t cached_floats = 160'000;
/// Weights that no cache holds from one run to the next arrive at this rate.
constexpr double streamed_floats_per_cycle = 2.2;
/// To finish and store one vector of results.
constexpr double store_cycles = 2;
/// To transform one vector of one sample, in either direction.
constexpr double transform_cycles = 4;
/// To copy one vector into another arrangement.
constexpr double copy_cycles = 12;
constexpr int64_t most_widened_weights = 80'000;

double real(int64_t count) { return static_cast<double>(count); }
int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The vectors that `channels` take, with a third of the weight on processors that have 8 lanes.
double vectors_for(int64_t channels) { return real(2 * round_up(channels, 16) + round_up(channels, 8)) / 48; }

/// For one row and one step along the depth. A narrow tile waits for its loads.
double step_cycles(int64_t columns) { return vectors_for(columns) / 2 + (columns <= 16 ? 0.12 : 0.06); }

double overlapped(double arithmetic, int64_t weights) {
  const double memory = weights > cached_floats ? real(weights) / streamed_floats_per_cycle : 0;
  return std::max(arithmetic, memory) + 0.15 * std::min(arithmetic, memory);
}

int64_t widened_depth(const PlaneConv& conv, int64_t factor) {
  const WindowAxis& across = conv.window.axes[1];
  return conv.window.axes[0].taps * (across.taps + (factor - 1) * across.stride) * conv.channels;
}

/// The outputs along an axis whose window hangs over an end of the input.
int64_t clipped_outputs(int64_t outputs, int64_t inputs, int64_t reach, int64_t stride, int64_t pad) {
  const int64_t overhang = (outputs - 1) * stride + reach - pad - inputs;
  return std::min(divide_up(std::max<int64_t>(pad, 0), stride) + divide_up(std::max<int64_t>(overhang, 0), stride),
                  outputs);
}

double direct_cycles(const PlaneConv& conv, DirectForm form) {
  const int64_t columns = conv.outputs * form.widening;
  const int64_t depth = widened_depth(conv, form.widening);
  const int64_t width = divide_up(conv.width(), form.widening);
  const double pixels = real(conv.batch) * real(conv.height()) * real(width);
  double cycles = pixels * (real(depth) * step_cycles(columns) + store_cycles * vectors_for(columns));
  // Pixels to cut off keep the next step from being fused.
  if (conv.width() % form.widening != 0) cycles += pixels * 4 * vectors_for(columns);

  const WindowAxis& down = conv.window.axes[0];
  const WindowAxis& across = conv.window.axes[1];
  const int64_t edge_lines =
      clipped_outputs(conv.height(), conv.input_height, down.reach(), down.stride, down.pad.upper());
  const int64_t edge_columns =
      clipped_outputs(width, conv.input_width, across.reach() + (form.widening - 1) * across.stride,
                      across.stride * form.widening, across.pad.upper());
  // Each region of equal taps takes time to set up, and ends in a tile that waits for its few sums.
  const double region_cycles = 150 + 2.5 * real(depth);
  if (form.pads_lines) {
    const double copied =
        real(conv.batch) * real(conv.input_height) * (20 + real(conv.input_width * conv.channels) / 6);
    cycles += 200 + copied + real(edge_lines + 1) * region_cycles;
  } else {
    cycles += real(edge_columns + 1) * real(edge_lines + 1) * region_cycles;
  }
  return overlapped(cycles, depth * round_up(columns, 16));
}

/// Fills in the block and the slots, and gives the cost.
double winograd_cycles(const PlaneConv& conv, WinogradTiling& tiling, int64_t positions) {
  const int64_t tiles = conv.batch * divide_up(conv.height(), tiling.height) * divide_up(conv.width(), tiling.width);
  const int64_t weights = positions * conv.channels * round_up(conv.outputs, 16);
  const int64_t floats_per_tile = winograd_scratch_size(positions, 16, conv.channels, conv.outputs) / 16;

  // Weights that stay in cache leave the rest of it to a block. Others are fetched once for each, so those are large.
  const bool stay = weights <= cached_floats;
  const int64_t most = stay ? std::clamp<int64_t>((cached_floats - weights) / 2 / floats_per_tile, 14, 30)
                            : std::clamp<int64_t>(cached_floats / floats_per_tile, 50, 96);
  const int64_t blocks = divide_up(tiles, most);
  tiling.block = divide_up(tiles, blocks);
  // Slots take at most as much memory as the result.
  const int64_t results = conv.batch * conv.height() * conv.width() * conv.outputs;
  while (tiling.slots < 8 && 4 * tiling.slots <= blocks && tiling.slots * tiling.block * floats_per_tile <= results) {
    tiling.slots *= 2;
  }

  const double rows = real(blocks) * (real(tiling.block) + 0.5) * real(positions);
  const double products =
      rows * (real(conv.channels) * step_cycles(round_up(conv.outputs, 16)) + vectors_for(conv.outputs));
  const double transforms =
      real(tiles) * real(positions) * transform_cycles * (vectors_for(conv.channels) + vectors_for(conv.outputs));
  const double stores = real(results) / real(conv.outputs) * store_cycles * vectors_for(conv.outputs);
  return overlapped(products, weights) + transforms + stores + 1000;
}

/// 6 x 8 samples lose twice the precision of 6 x 6, which only large windows repay. 8 x 8 would lose too much.
int64_t most_samples(const Window& window) { return std::min(window.axes[0].taps, window.axes[1].taps) >= 5 ? 48 : 36; }

std::vector<int64_t> tile_sizes(const WindowAxis& axis) {
  if (axis.taps == 1) return {1};
  std::vector<int64_t> sizes;
  for (const int64_t samples : {4, 6, 8}) {
    if (samples > axis.taps) sizes.push_back(samples - axis.taps + 1);
  }
  return sizes;
}

std::optional<Costed<WinogradTiling>> best_tiling(const PlaneConv& conv) {
  std::optional<Costed<WinogradTiling>> best;
  for (const int64_t height : tile_sizes(conv.window.axes[0])) {
    for (const int64_t width : tile_sizes(conv.window.axes[1])) {
      const int64_t positions = (height + conv.window.axes[0].taps - 1) * (width + conv.window.axes[1].taps - 1);
      if (positions == 1 || positions > most_samples(conv.window)) continue;
      WinogradTiling tiling{height, width};
      const double cycles = winograd_cycles(conv, tiling, positions);
      if (!best || cycles < best->cycles) best = {tiling, cycles};
    }
  }
  return best;
}

} // namespace

Costed<DirectForm> best_direct(const PlaneConv& conv) {
  Costed<DirectForm> best{{}, direct_cycles(conv, {})};
  const bool can_widen = conv.window.axes[1].dilation == 1;
  for (int64_t factor = 1; factor == 1 || (can_widen && factor * conv.outputs <= 64 && factor <= conv.width());
       ++factor) {
    if (factor > 1 && widened_depth(conv, factor) * round_up(factor * conv.outputs, 16) > most_widened_weights) break;
    for (const bool pads_lines : {false, true}) {
      const DirectForm form{factor, pads_lines};
      // A plainer form keeps the lead in a close race.
      const double cycles = direct_cycles(conv, form) * (factor > 1 ? 1.05 : 1) * (pads_lines ? 1.05 : 1);
      if (cycles < best.cycles) best = {form, cycles};
    }
  }
  return best;
}

double channel_sum_cycles(const PlaneConv& conv) {
  const double pixels = real(conv.batch) * real(conv.height()) * real(conv.width());
  return pixels * (vectors_for(conv.channels) * (0.8 * real(conv.window.tap_count()) + 4 * store_cycles) + 8);
}

std::optional<Costed<WinogradForm>> best_winograd(const PlaneConv& conv) {
  PlaneConv dense = conv;
  for (WindowAxis& axis : dense.window.axes) {
    // A single line would move to the other axis.
    if (axis.dilation > 1 && (axis.taps == 1 || axis.outputs.upper() <= axis.dilation)) return std::nullopt;
    if (axis.stride != 1) return std::nullopt;
    dense.batch *= axis.dilation;
    axis.outputs = ceil_div(axis.outputs, axis.dilation);
    axis.dilation = 1;
  }
  const bool splits_dilation = dense.batch != conv.batch;
  const double pixels = real(conv.batch) * real(conv.height()) * real(conv.width());
  const double splitting = splits_dilation ? vectors_for(conv.channels) + vectors_for(conv.outputs) : 0;

  std::optional<Costed<WinogradForm>> best;
  const int64_t taps = conv.window.axes[1].taps;
  for (const int64_t stacked_taps : {0, 3, 4, 5}) {
    if (stacked_taps > 0 && taps < 7) break;
    PlaneConv form = dense;
    double copied = splitting;
    if (stacked_taps > 0) {
      form.window.axes[1].taps = stacked_taps;
      form.channels *= divide_up(taps, stacked_taps);
      copied += vectors_for(form.channels);
    }
    const auto tiling = best_tiling(form);
    if (!tiling) continue;
    const double cycles = tiling->cycles + pixels * copied * copy_cycles;
    if (!best || cycles < best->cycles) best = {{tiling->choice, splits_dilation, stacked_taps}, cycles};
  }
  return best;
}

} // namespace ingot::translator
