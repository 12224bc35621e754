// A buffer that several steps fill from its front can grow into one that they are emptying from its front, as the two
// ends of a chain in bands do.
#pragma once

#include "plan/liveness.hpp"
#include "plan/plan.hpp"

namespace ingot::translator {

/// Lets each such block overlap the largest that is being emptied when it starts. `use` has a block for each buffer.
void add_gradual_overlaps(MemoryUse& use, const Plan& plan, int64_t alignment);

} // namespace ingot::translator
