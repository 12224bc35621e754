// Gives blocks offsets in one arena, so that those which are live together do not collide.
#pragma once

#include "plan/liveness.hpp"

namespace ingot::translator {

struct Allocation {
  std::vector<int64_t> offsets; ///< By block. Negative for one that no step uses.
  int64_t bytes = 0;
};

enum class Search : uint8_t {
  greedy,
  backtracking, ///< Slower, and finds the chains of overlaps that a greedy placement misses.
};

/// Sizes and leads must be multiples of `alignment`, and then so are the offsets. The searches have a fixed budget, so
/// the time is near-linear in the number of blocks.
Allocation allocate(const MemoryUse& use, int64_t alignment, Search search);

} // namespace ingot::translator
