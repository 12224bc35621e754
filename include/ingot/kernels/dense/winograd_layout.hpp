// What the Winograd kernel and whoever prepares its weights and scratch memory must agree on.
#ifndef INGOT_KERNELS_DENSE_WINOGRAD_LAYOUT_HPP
#define INGOT_KERNELS_DENSE_WINOGRAD_LAYOUT_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Along one axis, a tile of m outputs under r taps takes m + r - 1 samples, which may be 1, 4, 6 or 8. They lie at 0,
/// at each of these points and its negative, and at infinity. The points are exact in binary, and those for 6 samples
/// lose several times less precision than the usual 1 and 2.
constexpr float winograd_point(Index samples, Index pair) {
  if (samples == 6) return pair == 0 ? 0.625F : 1.5F;
  return pair == 0 ? 1.0F : pair == 1 ? 0.5F : 2.0F;
}

namespace detail {

/// The floats between two positions of the transformed tiles. The extra cache line keeps them out of one cache set.
constexpr Index winograd_position_stride(Index block, Index channels) {
  return (block * ceil_div(channels, 16) | 1) * 16;
}

} // namespace detail

/// The floats of scratch memory that winograd_conv needs on any instruction set, for tiles of `positions` samples.
constexpr Index winograd_scratch_size(Index positions, Index block, Index inputs, Index outputs) {
  return positions *
         (detail::winograd_position_stride(block, inputs) + detail::winograd_position_stride(block, outputs));
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
