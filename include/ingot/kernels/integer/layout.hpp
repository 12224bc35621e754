// How the integer kernels want their filters packed, and the scratch that they need. The translator reads this too.
#pragma once

#include "ingot/kernels/dense/panel.hpp"

namespace ingot {

/// How a filter is cut into runs of weights whose inputs are neighbours in memory. Each run is filled with zeros up to
/// a multiple of four.
enum class Runs {
  taps,   ///< For each tap, its channels.
  rows,   ///< For each row of taps, all their channels. Needs one group, and no dilation along a row.
  planes, ///< For each channel and each row, its taps. Needs the same; the input is read as planes.
};

inline namespace INGOT_ABI {
namespace detail {

/// How far kernels may read past the end of a padded image.
inline constexpr Index image_slack = 64;
/// MicroFilters are read in pieces of up to this many weights, even past the last.
inline constexpr Index micro_grain = 16;

/// Four widened patches, one plain one, and the results of four pixels.
constexpr Index micro_scratch_bytes(Index depth, Index outputs) {
  return 9 * round_up(depth, micro_grain) + 4 * outputs;
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
