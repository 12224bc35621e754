// The sizes that the attention kernel and the planner of its scratch memory must agree on.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The most queries that one block holds, on any target.
inline constexpr Index attention_block = 32;

/// The most keys whose scores exist at one time.
inline constexpr Index attention_chunk = 160;

/// The multiply-adds that are worth a thread's while.
inline constexpr Index attention_task_work = 400'000;

/// The floats of scratch memory that one task needs.
constexpr Index attention_scratch(Index queries, Index keys, Index depth, Index value_depth,
                                  bool has_two_masks = false) {
  const Index width = detail::smaller(detail::round_up(queries, 16), attention_block);
  const Index score_rows = detail::smaller(keys, attention_chunk) * (has_two_masks ? 2 : 1);
  return detail::larger((score_rows + depth + value_depth) * width, keys);
}

} // namespace INGOT_ABI
} // namespace ingot
