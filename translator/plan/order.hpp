// Chooses the order in which the layers run.
#pragma once

#include "passes/pass.hpp"

namespace ingot::translator {

/// Runs chains of layers in bands, as far as --max-ram demands.
ModelRewrite meet_ram_limit;

/// They take a model that has been lowered.
std::span<const Pass> ordering_passes();

} // namespace ingot::translator
