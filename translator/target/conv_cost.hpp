// Estimates of what the ways to run a convolution cost. The generated code is portable, so they are for no one
// processor: the unit is a cycle of a core that does two 16-lane multiply-adds in each, and has a megabyte of cache.
#pragma once

#include "lower/layers/winograd.hpp"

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

template <class Choice> struct Costed {
  Choice choice;
  double cycles;
};

struct DirectForm {
  int64_t widening = 1;    ///< How many neighbouring pixels are computed as the channels of one.
  bool pads_lines = false; ///< Whether the input is first copied with zeros at both ends of each line.
};

Costed<DirectForm> best_direct(const PlaneConv& conv);

/// For one output channel: a depthwise convolution, and then the sum of its channels.
double channel_sum_cycles(const PlaneConv& conv);

struct WinogradForm {
  WinogradTiling tiling;
  bool splits_dilation = false;
  /// The width of the pieces that the window is cut into, or 0.
  int64_t stacked_taps = 0;
};

std::optional<Costed<WinogradForm>> best_winograd(const PlaneConv& conv);

} // namespace ingot::translator
