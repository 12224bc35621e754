// Estimates of what the ways to run a convolution cost. The generated code is portable, so they are for no one
// processor: the unit is a cycle of a core that does two 16-lane multiply-adds in each, and has a megabyte of cache.
#pragma once

#include "ir/primitives/winograd.hpp"

namespace ingot::translator {

/// A convolution in one group, on a plane, at its largest.
struct PlaneConv {
  Window window;
  int64_t batch;
  int64_t channels;
  int64_t outputs;

  int64_t height() const { return window.axes[0].outputs.upper(); }
  int64_t width() const { return window.axes[1].outputs.upper(); }
};

template <class Choice> struct Costed {
  Choice choice;
  double cycles;
};

/// How many neighbouring pixels a direct convolution should compute as the channels of one. 1 leaves it as it is.
Costed<int64_t> best_widening(const PlaneConv& conv);

std::optional<Costed<WinogradTiling>> best_winograd(const PlaneConv& conv);

} // namespace ingot::translator
