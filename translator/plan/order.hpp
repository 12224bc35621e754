// Chooses the order in which the layers run.
#pragma once

#include "passes/pass.hpp"

namespace ingot::translator {

/// They take a model that has been lowered.
std::span<const Pass> ordering_passes();

} // namespace ingot::translator
