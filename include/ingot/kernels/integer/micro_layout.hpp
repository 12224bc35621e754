// The padding and the scratch of the integer kernels for microcontrollers. The translator reads this too.
#pragma once

#include "ingot/core/extent.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// MicroFilters are read in pieces of up to this many weights, even past the last.
inline constexpr Index micro_grain = 16;

/// Four widened patches, one plain one, and the results of four pixels.
constexpr Index micro_scratch_bytes(Index depth, Index outputs) {
  return 9 * round_up(depth, micro_grain) + 4 * outputs;
}

/// Four patches and the results of four pixels, in int16.
constexpr Index micro_scratch_bytes16(Index depth, Index outputs) { return 8 * (round_up(depth, 4) + outputs); }

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
