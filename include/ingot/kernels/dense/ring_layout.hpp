// What expand_depthwise and whoever provides its scratch memory must agree on.
#ifndef INGOT_KERNELS_DENSE_RING_LAYOUT_HPP
#define INGOT_KERNELS_DENSE_RING_LAYOUT_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The most pixels that enter a ring at once, on any instruction set.
inline constexpr int most_ring_tile_rows = 16;

} // namespace detail

/// The floats of one ring of `block` channels, for a window that reaches over `reach` lines of at most `width` pixels.
/// A tile may run ahead of the window, and over the end of the ring.
constexpr Index ring_size(Index block, Index reach, Index width) {
  return ((reach + 1) * width + Index{2} * detail::most_ring_tile_rows) * block;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
