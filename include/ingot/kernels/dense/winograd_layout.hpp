// What the Winograd kernel and whoever prepares its weights and scratch memory must agree on.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// F(2x2) samples its polynomials at 0, 1, -1 and infinity; F(4x4) at 0, near, -near, far, -far and infinity. These
/// are exact in binary, and lose several times less precision than the usual 1 and 2.
inline constexpr float winograd_near_point = 0.625F;
inline constexpr float winograd_far_point = 1.5F;

namespace detail {

/// The floats between two positions of the transformed tiles. The extra cache line keeps them out of one cache set.
constexpr Index winograd_position_stride(Index block, Index channels) {
  return (block * ceil_div(channels, 16) | 1) * 16;
}

} // namespace detail

/// The floats of scratch memory that winograd_conv<Size, Block> needs, on any instruction set.
constexpr Index winograd_scratch_size(Index size, Index block, Index inputs, Index outputs) {
  return (size + 2) * (size + 2) *
         (detail::winograd_position_stride(block, inputs) + detail::winograd_position_stride(block, outputs));
}

} // namespace INGOT_ABI
} // namespace ingot
