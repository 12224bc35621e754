// How block-quantised weights are packed, and the scratch memory of their kernels. The translator reads this too.
#ifndef INGOT_KERNELS_DENSE_BLOCK_LAYOUT_HPP
#define INGOT_KERNELS_DENSE_BLOCK_LAYOUT_HPP

#include "ingot/core/task_size.hpp"
#include "ingot/kernels/dense/panel.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The 32-bit words that one block of one column takes. The last may have fields to spare.
constexpr Index block_words(Index bits, Index block) { return detail::ceil_div(block * bits, 32); }

/// From this many rows on, a float product widens its weights into scratch memory.
inline constexpr Index least_widened_rows = 4;

/// The columns that it widens at a time.
inline constexpr Index widened_columns = 3 * panel_width;

/// The floats of scratch memory that each task needs for that.
constexpr Index widening_scratch(Index depth) { return depth * widened_columns; }

/// How many neighbouring inputs share a scale when they are rounded to int8, for weights in blocks of `block`.
constexpr Index input_block(Index block) { return detail::smaller(block, 32); }

/// The bytes of scratch memory that one row of such inputs takes: two floats and the values of each input block.
constexpr Index rounded_row_bytes(Index depth, Index block) {
  return detail::ceil_div(depth, input_block(block)) * (2 * Index{sizeof(float)} + input_block(block));
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
