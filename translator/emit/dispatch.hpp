// The builds of a model for wider instructions, and the choice among them. ingot/simd/builds.hpp tells how they work.
#pragma once

#include "emit/core.hpp"

namespace ingot::translator {

/// Writes the core's `dispatch`, and adds the source files of --portable and --layers-source.
void add_dispatch(Core& core, const Options& options);

} // namespace ingot::translator
