// The sizes that the attention kernel and the planner of its scratch memory must agree on.
#ifndef INGOT_KERNELS_DENSE_ATTENTION_LAYOUT_HPP
#define INGOT_KERNELS_DENSE_ATTENTION_LAYOUT_HPP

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

/// How many of `heads` heads that share their keys attend together, if each has a single query.
constexpr Index attention_group(Index heads) {
  Index group = 8;
  while (heads % group != 0) --group;
  return group;
}

/// What a task needs scratch memory for, besides its scores.
struct AttentionNeeds {
  Index masks = 0; ///< Of the two.
  Index group = 1;
  bool widens = false; ///< Whether keys or values are narrower than float.
};

/// The floats of scratch memory that one task needs.
constexpr Index attention_scratch(Index queries, Index keys, Index depth, Index value_depth,
                                  AttentionNeeds needs = {}) {
  const Index width = detail::smaller(detail::round_up(queries, 16), attention_block);
  const Index chunk = detail::smaller(keys, attention_chunk);
  const Index widened = needs.widens ? chunk * detail::larger(depth, value_depth) : 0;
  return detail::larger((chunk * detail::larger(needs.masks, 1) + depth + value_depth) * width + widened,
                        needs.group * keys);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
