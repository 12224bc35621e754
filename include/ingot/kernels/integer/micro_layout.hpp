// The padding and the scratch of the integer kernels for microcontrollers. The translator reads this too.
#ifndef INGOT_KERNELS_INTEGER_MICRO_LAYOUT_HPP
#define INGOT_KERNELS_INTEGER_MICRO_LAYOUT_HPP

#include "ingot/core/extent.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// MicroFilters are read in pieces of up to this many weights, even past the last.
inline constexpr Index micro_grain = 16;

/// The convolutions multiply so many patches at once.
inline constexpr Index micro_pixels = 4;

/// Four widened patches, and then either a plain one or the results of four pixels. If a group's `adjacent` channels
/// are whole grains, one tap of padding takes the place of the plain patch.
constexpr Index micro_scratch_bytes(Index depth, Index outputs, Index adjacent = 1) {
  const Index padded = round_up(depth, micro_grain);
  return 8 * padded + larger(adjacent % micro_grain == 0 ? adjacent : padded, 4 * outputs);
}

/// Four patches and the results of four pixels, in int16.
constexpr Index micro_scratch_bytes16(Index depth, Index outputs) { return 8 * (round_up(depth, 4) + outputs); }

/// A multiplier is a scale times this.
inline constexpr double multiplier_unit = 0x1p32;

/// Where a recurrent layer keeps weight k of a row: four rows take turns with four weights each, of which the middle
/// ones are swapped, since the DSP extension widens every second byte. `depth` is a multiple of four.
constexpr Index quad_position(Index row, Index k, Index depth) {
  return row / 4 * 4 * depth + k / 4 * 16 + row % 4 * 4 + k % 2 * 2 + k / 2 % 2;
}

namespace fixed_point {

inline constexpr int fraction_bits = 16;
/// Inputs are multiplied as int16, so many bits to the left.
inline constexpr int input_shift = 7;

} // namespace fixed_point

/// Four gates, two states, and the factors of one product.
constexpr Index micro_recurrent_scratch_bytes(Index inputs, Index units) {
  return 24 * round_up(units, 4) + 2 * round_up(larger(inputs, units), 4);
}

/// Two sets of four gates, and the factors of one product.
constexpr Index micro_lstm8_scratch_bytes(Index inputs, Index units) {
  return 32 * round_up(units, 4) + 2 * round_up(larger(inputs, units), 4);
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
