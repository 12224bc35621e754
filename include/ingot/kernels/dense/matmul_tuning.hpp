// The numbers by which a matrix product is cut up. None affects more than the speed and the order of rounding.
//
// They date from release 0.1.0, whose figures are from a Zen 4 and a Xeon with AVX-512. Unless a number says otherwise,
// the measurements behind it are not on record. bench/fit/matmul.cpp tries each against its half and its double.
#ifndef INGOT_KERNELS_DENSE_MATMUL_TUNING_HPP
#define INGOT_KERNELS_DENSE_MATMUL_TUNING_HPP

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

struct MatmulTuning {
  /// The rows to plan for when only the run knows their number: it may be small, and many rows lose little with the
  /// choices for few. Planned for its bound of 256 tokens, MiniLM took 1.4 times as long on 16.
  static constexpr Index likely_rows = 16;

  /// Beyond this depth, a detour of the sums through memory costs no time that shows.
  static constexpr Index spill_depth = simd::lanes == 1 ? 64 : 256;

  /// Up to this depth, the weights of a tile stay in the first cache. Beyond it, taller and narrower tiles made a
  /// transformer encoder 7% faster on a Skylake.
  static constexpr Index cached_depth = 128;

  /// The vectors of sums that must be under way for no multiply-add to wait for the one before.
  static constexpr Index independent_sums = 8;
  /// A smaller tile splits its depth among at most this many sets of sums, if it has at least `least_split_depth`.
  static constexpr Index most_splits = 4;
  static constexpr Index least_split_depth = 8;

  /// The weights that stay in cache while rows stream past them: `small_weights` under any number of rows, and
  /// `cached_weights` under `least_streamed_rows` or more.
  static constexpr Index small_weights = 8192;
  static constexpr Index cached_weights = 65536;
  static constexpr Index least_streamed_rows = 128;

  /// The next weights are prefetched fast enough to arrive within this many rows.
  static constexpr Index prefetch_rows = 64;
  /// Fewer weights are taken to be in the second cache already. That holds only for a caller that uses them repeatedly.
  static constexpr Index least_prefetched_weights = 0;

  /// The floats of inputs and results that a block of rows keeps in the second cache, where a row's results count as at
  /// most `cached_columns`. However long the rows are, there is room for `least_block_rows`.
  static constexpr Index block_floats = 98304;
  static constexpr Index cached_columns = 256;
  static constexpr Index least_block_rows = 48;

  /// With fewer strips of columns than this, threads share up to `most_shared_blocks` blocks of `shared_block_rows`.
  static constexpr Index least_shared_strips = 4;
  static constexpr Index most_shared_blocks = 8;
  static constexpr Index shared_block_rows = 24;

  /// A thinner product waits for its weights, not for its arithmetic, so its work counts as that of this many rows.
  static constexpr Index memory_bound_rows = 4;
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
