// The sliding window of a convolution or a pool, over channels-last tensors: [batch, space..., channels].
#ifndef INGOT_KERNELS_WINDOW_WINDOW_HPP
#define INGOT_KERNELS_WINDOW_WINDOW_HPP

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

/// Whether a window has two axes, and all about it but the padding is known at compile time.
template <class W> constexpr bool is_fixed_plane_window() {
  return W::rank == 2 && decltype(W::taps)::all_fixed && decltype(W::strides)::all_fixed &&
         decltype(W::dilations)::all_fixed;
}

template <class W> using TapCount = decltype(static_cast<const W*>(nullptr)->taps.product());
template <class V> using ElementCount = decltype(element_count(*static_cast<const V*>(nullptr)));

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
