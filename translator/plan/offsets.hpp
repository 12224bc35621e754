// Packs buffers into the workspace, so that those in use at one time do not overlap.
#pragma once

#include "plan/plan.hpp"

namespace ingot::translator {

/// Sets each buffer's lifetime and offset, and the plan's sizes.
void assign_offsets(Plan& plan, int64_t alignment);

} // namespace ingot::translator
