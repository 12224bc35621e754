// --portable: a source file for each instruction set, and a choice among them at run time.
#pragma once

#include "emit/core.hpp"

namespace ingot::translator {

/// Afterwards `core.scope` holds a run_layers that calls the best build, with the one set of weights.
void make_portable(Core& core, const Options& options);

} // namespace ingot::translator
