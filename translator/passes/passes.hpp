// The rewrites that are true on any machine. They take primitives and give primitives.
#pragma once

#include "passes/pass.hpp"

namespace ingot::translator {

/// In the order in which they run.
std::span<const Pass> simplifying_passes();

/// Takes a model as it was imported.
void simplify(Model& model, const Options& options);

} // namespace ingot::translator
