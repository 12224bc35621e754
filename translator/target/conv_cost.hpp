// Estimates of what the ways to run a convolution cost. The generated code is portable, so they are for no one
// processor: the unit is a cycle of a core that does two 16-lane multiply-adds in each, and has a megabyte of cache.
#pragma once

#include "ops/dense/window.hpp"

namespace ingot::translator {

/// A convolution in one group, on a plane, at its largest.
struct PlaneConv {
  Window window;
  int64_t batch;
  int64_t input_height;
  int64_t input_width;
  int64_t channels;
  int64_t outputs;

  int64_t height() const { return window.axes[0].outputs.upper(); }
  int64_t width() const { return window.axes[1].outputs.upper(); }
};

/// In cycles, unless a name says otherwise. The values are those of release 0.1.0, and the measurements behind them are
/// not on record. bench/fit/conv_cost.cpp fits them again.
struct ConvCosts {
  /// What the loads add for one row and one step along the depth. A tile of a single panel waits longer for them.
  double load = 0.06;
  double narrow_load = 0.12;
  double store = 2; ///< To finish and store one vector of results.

  /// Each region of equal taps takes time to set up, and ends in a tile that waits for its few sums at each step.
  double region = 150;
  double region_step = 2.5;

  /// Weights that no cache holds from one run to the next arrive at this rate, alongside the arithmetic.
  double streamed_floats_per_cycle = 2.2;
  double unhidden_share = 0.15; ///< How much of the shorter of the two still shows.

  /// To copy the input with zeros at both ends of each row.
  double padding_call = 200;
  double padding_row = 20;
  double padded_floats_per_cycle = 6;

  double crop = 4;  ///< For each vector of a result that has pixels to cut off, which keep the next step unfused.
  double copy = 12; ///< To copy one vector into another arrangement.

  double winograd_call = 1000;
  double transform = 4;        ///< To transform one vector of one sample, in either direction.
  double block_end_rows = 0.5; ///< The rows of products that the end of a block is worth.

  double depthwise_tap = 0.8; ///< For one vector.
  double pixel_sum = 8;       ///< To add up the lanes of one pixel.
};

template <class Choice> struct Costed {
  Choice choice;
  double cycles;
};

struct DirectAlgorithm {
  int64_t widening = 1;   ///< How many neighbouring pixels are computed as the channels of one.
  bool pads_rows = false; ///< Whether the input is first copied with zeros at both ends of each row.
};

double direct_cycles(const PlaneConv& conv, DirectAlgorithm algorithm, const ConvCosts& costs = {});
Costed<DirectAlgorithm> best_direct(const PlaneConv& conv);

/// For one output channel: a depthwise convolution, and then the sum of its channels.
double channel_sum_cycles(const PlaneConv& conv, const ConvCosts& costs = {});

/// A matrix product or a direct convolution, at its largest.
struct ProductWork {
  int64_t channels; ///< Of one group.
  int64_t depth;    ///< The products in one sum.
  int64_t inputs;
  int64_t multiply_adds;
};

/// Whether multiplying pairs of bfloat16 saves clearly more time than rounding the input takes.
bool gains_from_bfloat16(const ProductWork& work);
/// The direct method without widening, in pairs of bfloat16, if that gains.
std::optional<double> bfloat16_cycles(const PlaneConv& conv, const ConvCosts& costs = {});

struct WinogradTiling {
  /// The outputs of a tile along the two axes of as_plane().
  int64_t height = 1;
  int64_t width = 1;
  int64_t block = 1; ///< The tiles that are transformed and multiplied together.
  int64_t slots = 1; ///< How many blocks can be under way at once.
  /// Where the filters have gaps: the last `short_channels` channels have only `short_taps` taps in each row.
  int64_t short_channels = 0;
  int64_t short_taps = 0;
};

struct WinogradAlgorithm {
  WinogradTiling tiling;
  bool splits_dilation = false;
  /// The width of the pieces that the window is cut into, or 0.
  int64_t stacked_taps = 0;
};

/// For a convolution with unit strides and dilations.
double winograd_cycles(const PlaneConv& conv, const WinogradTiling& tiling, const ConvCosts& costs = {});
std::optional<Costed<WinogradAlgorithm>> best_winograd(const PlaneConv& conv);

} // namespace ingot::translator
