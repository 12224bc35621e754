// The first layers of a network meet raw features: each has its own unit, and one may be huge beside ordinary ones.
// Later layers do not, since an earlier one has spread such a value over its channels.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Whether a layer with weights lies on each path from an input to `x`. A long search counts as no.
bool follows_layers(Value x);

} // namespace ingot::translator
