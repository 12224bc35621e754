// The sizes that the attention kernel and the planner of its scratch memory must agree on.
#pragma once

#include "ingot/core/task_size.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The most queries that one block holds, on any target.
inline constexpr Index attention_block = 32;

/// The most keys whose scores exist at one time.
inline constexpr Index attention_chunk = 160;

/// How many tasks share `work` multiply-adds. They are large, since each needs scratch memory of its own.
constexpr Index attention_tasks(Index work, Index most) {
  return detail::smaller(most, detail::larger(work / detail::least_shared_work, 1));
}

/// The floats of scratch memory that one task needs, under `masks` of the two masks.
constexpr Index attention_scratch(Index queries, Index keys, Index depth, Index value_depth, Index masks = 0) {
  const Index width = detail::smaller(detail::round_up(queries, 16), attention_block);
  const Index score_rows = detail::smaller(keys, attention_chunk) * detail::larger(masks, 1);
  return detail::larger((score_rows + depth + value_depth) * width, keys);
}

} // namespace INGOT_ABI
} // namespace ingot
