// The sliding window of a convolution or a pool, over channels-last tensors: [batch, space..., channels].
#pragma once

#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Each member has one extent for each spatial axis. The padding after an axis follows from the size of the output.
template <class Taps, class Strides, class Dilations, class Pads> struct Window {
  static constexpr int rank = Taps::rank;
  Taps taps;
  Strides strides;
  Dilations dilations;
  Pads pads_before;
};

template <class Taps, class Strides, class Dilations, class Pads>
INGOT_INLINE constexpr Window<Taps, Strides, Dilations, Pads> window(Taps taps, Strides strides, Dilations dilations,
                                                                     Pads pads_before) {
  return {taps, strides, dilations, pads_before};
}

namespace detail {

struct WindowAxis {
  Index inputs = 1;
  Index outputs = 1;
  Index input_stride = 0;
  Index output_stride = 0;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;
};

/// The batch, then three spatial axes; leading ones that a tensor lacks have one element.
inline constexpr int window_axes = 4;

/// A window and its tensors as plain numbers, so that all layers share the code that walks them.
struct Geometry {
  WindowAxis axes[window_axes];
  bool transposed = false;
};

template <class In, class W, class Out, int... I>
INGOT_INLINE Geometry geometry_of(const In& in, const W& window, const Out& out, bool transposed, Indices<I...>) {
  Geometry geometry;
  geometry.transposed = transposed;
  geometry.axes[0] = {extent<0>(in), extent<0>(out), stride<0>(in), stride<0>(out)};
  ((geometry.axes[window_axes - W::rank + I] = {extent<I + 1>(in), extent<I + 1>(out), stride<I + 1>(in),
                                                stride<I + 1>(out), get<I>(window.taps), get<I>(window.strides),
                                                get<I>(window.dilations), get<I>(window.pads_before)}),
   ...);
  return geometry;
}

template <class In, class W, class Out>
INGOT_INLINE Geometry geometry_of(const In& in, const W& window, const Out& out, bool transposed = false) {
  static_assert(W::rank >= 1 && W::rank < window_axes, "a window has one, two or three axes");
  static_assert(In::rank == W::rank + 2 && Out::rank == W::rank + 2, "tensors are [batch, space..., channels]");
  return geometry_of(in, window, out, transposed, IndicesBelow<W::rank>{});
}

/// Whether a window has two axes, and all about it but the padding is known at compile time.
template <class W> constexpr bool is_fixed_plane_window() {
  return W::rank == 2 && decltype(W::taps)::all_fixed && decltype(W::strides)::all_fixed &&
         decltype(W::dilations)::all_fixed;
}

template <class W> using TapCount = decltype(static_cast<const W*>(nullptr)->taps.product());
template <class V> using ElementCount = decltype(element_count(*static_cast<const V*>(nullptr)));

/// The taps [first, end) of a window that fall inside the input.
struct TapRange {
  Index first;
  Index end;
};

/// For a window whose first tap is at `start`. A window that lies wholly in the padding gets {0, 0}.
INGOT_INLINE constexpr TapRange taps_inside(Index start, Index taps, Index dilation, Index inputs) {
  const Index first = start < 0 ? ceil_div(-start, dilation) : 0;
  const Index end = start + (taps - 1) * dilation < inputs ? taps : ceil_div(larger(inputs - start, 0), dilation);
  return first < end ? TapRange{first, end} : TapRange{0, 0};
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
