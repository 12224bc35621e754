// Lowering: gives each primitive the kernel that suits the target, and packs its weights as that kernel reads them.
#pragma once

#include "passes/pass.hpp"

namespace ingot::translator {

/// In the order in which they run.
std::span<const Pass> lowering_passes();

/// Takes a model that has been simplified, and leaves a graph that can be planned.
void lower(Model& model, const Options& options);

} // namespace ingot::translator
