// The scratch that integer_batch_matmul needs. The translator reads this too.
#ifndef INGOT_KERNELS_INTEGER_BATCH_MATMUL_LAYOUT_HPP
#define INGOT_KERNELS_INTEGER_BATCH_MATMUL_LAYOUT_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The largest tile of any instruction set, and the most pairs that one of its vectors holds.
inline constexpr Index most_pair_rows = 8;
inline constexpr Index most_pair_columns = 32;
inline constexpr Index most_pair_lanes = 16;

/// For one right matrix and one tile's rows of the left, both widened to 16 bits.
constexpr Index batch_matmul_task_bytes(Index depth, Index columns) {
  return 2 * round_up(depth, 2 * most_pair_lanes) * (round_up(columns, most_pair_columns) + most_pair_rows);
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
