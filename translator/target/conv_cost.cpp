#include "target/conv_cost.hpp"

#include <algorithm>

#include "ingot/kernels/dense/panel.hpp"
#include "ingot/kernels/dense/winograd_layout.hpp"

namespace ingot::translator {
namespace {

using detail::round_up;

// These bound the search, and are not fitted.

/// What the core's megabyte of cache holds, with room to spare.
constexpr int64_t cached_floats = 160'000;
constexpr int64_t most_widened_weights = 80'000;
constexpr int64_t most_widened_columns = 4 * panel_width;
/// Widening and padding must each gain this factor, so that the plainer algorithm wins a close race.
constexpr double least_gain = 1.05;
/// The narrowest window that is cut into pieces for Winograd's method.
constexpr int64_t least_stacked_width = 7;
constexpr int64_t most_winograd_slots = 8;

/// The range of the limit on the tiles in a block of Winograd's method.
struct BlockLimits {
  int64_t lowest;
  int64_t highest;
};
constexpr BlockLimits under_cached_weights{14, 30};
constexpr BlockLimits under_streamed_weights{50, 96};

double real(int64_t count) { return static_cast<double>(count); }
int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The vectors that `channels` take, with a third of the weight on processors that have 8 lanes.
double vectors_for(int64_t channels) { return real(2 * round_up(channels, 16) + round_up(channels, 8)) / (3 * 16); }

/// For one row and one step along the depth.
double step_cycles(int64_t columns, const ConvCosts& costs) {
  return vectors_for(columns) / 2 + (columns <= panel_width ? costs.narrow_load : costs.load);
}

double overlapped(double arithmetic, int64_t weights, const ConvCosts& costs) {
  const double memory = weights > cached_floats ? real(weights) / costs.streamed_floats_per_cycle : 0;
  return std::max(arithmetic, memory) + costs.unhidden_share * std::min(arithmetic, memory);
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

/// What follows from the height and width of a Winograd tile.
struct WinogradSizes {
  int64_t tiles;
  int64_t positions;
  int64_t weights;
  int64_t results;

  WinogradSizes(const PlaneConv& conv, const WinogradTiling& tiling)
      : tiles(conv.batch * divide_up(conv.height(), tiling.height) * divide_up(conv.width(), tiling.width)),
        positions((tiling.height + conv.window.axes[0].taps - 1) * (tiling.width + conv.window.axes[1].taps - 1)),
        weights(positions * conv.channels * round_up(conv.outputs, panel_width)),
        results(conv.batch * conv.height() * conv.width() * conv.outputs) {}
};

/// Fills in the block and the slots.
void choose_blocks(const PlaneConv& conv, const WinogradSizes& sizes, WinogradTiling& tiling) {
  const int64_t floats_per_tile = winograd_scratch_size(sizes.positions, 16, conv.channels, conv.outputs) / 16;

  // Weights that stay in cache leave the rest of it to a block. Others are fetched once for each, so those are large.
  const bool stay = sizes.weights <= cached_floats;
  const int64_t room = stay ? (cached_floats - sizes.weights) / 2 : cached_floats;
  const BlockLimits limits = stay ? under_cached_weights : under_streamed_weights;
  const int64_t blocks = divide_up(sizes.tiles, std::clamp(room / floats_per_tile, limits.lowest, limits.highest));
  tiling.block = divide_up(sizes.tiles, blocks);
  // Slots take at most as much memory as the result.
  while (tiling.slots < most_winograd_slots && 4 * tiling.slots <= blocks &&
         tiling.slots * tiling.block * floats_per_tile <= sizes.results) {
    tiling.slots *= 2;
  }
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
      WinogradTiling tiling{height, width};
      const WinogradSizes sizes(conv, tiling);
      if (sizes.positions == 1 || sizes.positions > most_samples(conv.window)) continue;
      choose_blocks(conv, sizes, tiling);
      const double cycles = winograd_cycles(conv, tiling);
      if (!best || cycles < best->cycles) best = {tiling, cycles};
    }
  }
  return best;
}

} // namespace

double direct_cycles(const PlaneConv& conv, DirectAlgorithm algorithm, const ConvCosts& costs) {
  const int64_t columns = conv.outputs * algorithm.widening;
  const int64_t depth = widened_depth(conv, algorithm.widening);
  const int64_t width = divide_up(conv.width(), algorithm.widening);
  const double pixels = real(conv.batch) * real(conv.height()) * real(width);
  double cycles = pixels * (real(depth) * step_cycles(columns, costs) + costs.store * vectors_for(columns));
  if (conv.width() % algorithm.widening != 0) cycles += pixels * costs.crop * vectors_for(columns);

  const WindowAxis& down = conv.window.axes[0];
  const WindowAxis& across = conv.window.axes[1];
  const int64_t edge_rows =
      clipped_outputs(conv.height(), conv.input_height, down.reach(), down.stride, down.pad.upper());
  const int64_t edge_columns =
      clipped_outputs(width, conv.input_width, across.reach() + (algorithm.widening - 1) * across.stride,
                      across.stride * algorithm.widening, across.pad.upper());
  const double region_cycles = costs.region + costs.region_step * real(depth);
  if (algorithm.pads_rows) {
    const double row_cycles =
        costs.padding_row + real(conv.input_width * conv.channels) / costs.padded_floats_per_cycle;
    const double copied = real(conv.batch) * real(conv.input_height) * row_cycles;
    cycles += costs.padding_call + copied + real(edge_rows + 1) * region_cycles;
  } else {
    cycles += real(edge_columns + 1) * real(edge_rows + 1) * region_cycles;
  }
  return overlapped(cycles, depth * round_up(columns, panel_width), costs);
}

Costed<DirectAlgorithm> best_direct(const PlaneConv& conv) {
  Costed<DirectAlgorithm> best{{}, direct_cycles(conv, {})};
  const bool can_widen = conv.window.axes[1].dilation == 1;
  for (int64_t factor = 1;
       factor == 1 || (can_widen && factor * conv.outputs <= most_widened_columns && factor <= conv.width());
       ++factor) {
    const int64_t weights = widened_depth(conv, factor) * round_up(factor * conv.outputs, panel_width);
    if (factor > 1 && weights > most_widened_weights) break;
    for (const bool pads_rows : {false, true}) {
      const DirectAlgorithm algorithm{factor, pads_rows};
      const double cycles =
          direct_cycles(conv, algorithm) * (factor > 1 ? least_gain : 1) * (pads_rows ? least_gain : 1);
      if (cycles < best.cycles) best = {algorithm, cycles};
    }
  }
  return best;
}

double channel_sum_cycles(const PlaneConv& conv, const ConvCosts& costs) {
  constexpr double stores_per_vector = 4; // What writing a vector out and reading it back for the sum counts as.
  const double pixels = real(conv.batch) * real(conv.height()) * real(conv.width());
  const double vector_cycles = costs.depthwise_tap * real(conv.window.tap_count()) + stores_per_vector * costs.store;
  return pixels * (vectors_for(conv.channels) * vector_cycles + costs.pixel_sum);
}

bool gains_from_bfloat16(const ProductWork& work) {
  constexpr int64_t least_depth = 32;
  constexpr int64_t least_uses_of_an_input = 64;
  constexpr int64_t least_multiply_adds = 16'384;
  return work.channels % 2 == 0 && work.depth >= least_depth && work.multiply_adds >= least_multiply_adds &&
         work.multiply_adds / least_uses_of_an_input >= work.inputs;
}

std::optional<double> bfloat16_cycles(const PlaneConv& conv, const ConvCosts& costs) {
  const int64_t depth = conv.window.tap_count() * conv.channels;
  const int64_t inputs = conv.batch * conv.input_height * conv.input_width * conv.channels;
  const int64_t results = conv.batch * conv.height() * conv.width() * conv.outputs;
  if (!gains_from_bfloat16({conv.channels, depth, inputs, results * depth})) return std::nullopt;
  PlaneConv pairs = conv;
  pairs.channels /= 2;
  return direct_cycles(pairs, {}, costs) + costs.store * real(inputs) / panel_width;
}

double winograd_cycles(const PlaneConv& conv, const WinogradTiling& tiling, const ConvCosts& costs) {
  const auto [tiles, positions, weights, results] = WinogradSizes(conv, tiling);
  const double rows =
      real(divide_up(tiles, tiling.block)) * (real(tiling.block) + costs.block_end_rows) * real(positions);
  const double step = step_cycles(round_up(conv.outputs, panel_width), costs);
  const double products = rows * (real(conv.channels) * step + vectors_for(conv.outputs));
  const double transforms =
      real(tiles) * real(positions) * costs.transform * (vectors_for(conv.channels) + vectors_for(conv.outputs));
  const double stores = real(results) / real(conv.outputs) * costs.store * vectors_for(conv.outputs);
  return overlapped(products, weights, costs) + transforms + stores + costs.winograd_call;
}

std::optional<Costed<WinogradAlgorithm>> best_winograd(const PlaneConv& conv) {
  PlaneConv dense = conv;
  for (WindowAxis& axis : dense.window.axes) {
    // A single row would move to the other axis.
    if (axis.dilation > 1 && (axis.taps == 1 || axis.outputs.upper() <= axis.dilation)) return std::nullopt;
    if (axis.stride != 1) return std::nullopt;
    dense.batch *= axis.dilation;
    axis.outputs = ceil_div(axis.outputs, axis.dilation);
    axis.dilation = 1;
  }
  const bool splits_dilation = dense.batch != conv.batch;
  const double pixels = real(conv.batch) * real(conv.height()) * real(conv.width());
  const double splitting = splits_dilation ? vectors_for(conv.channels) + vectors_for(conv.outputs) : 0;

  std::optional<Costed<WinogradAlgorithm>> best;
  const int64_t taps = conv.window.axes[1].taps;
  for (const int64_t stacked_taps : {0, 3, 4, 5}) {
    if (stacked_taps > 0 && taps < least_stacked_width) break;
    PlaneConv stacked = dense;
    double copied = splitting;
    if (stacked_taps > 0) {
      stacked.window.axes[1].taps = stacked_taps;
      stacked.channels *= divide_up(taps, stacked_taps);
      copied += vectors_for(stacked.channels);
    }
    const auto tiling = best_tiling(stacked);
    if (!tiling) continue;
    const double cycles = tiling->cycles + pixels * copied * ConvCosts{}.copy;
    if (!best || cycles < best->cycles) best = {{tiling->choice, splits_dilation, stacked_taps}, cycles};
  }
  return best;
}

} // namespace ingot::translator
