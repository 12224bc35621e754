// Which constants training may change. With --weights file, the code must not depend on what those happen to hold.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Stands for the model's weights that a constant was computed from, and for how. Zero if it is not known to be from
/// any. Constants of different lineage are never merged.
using Lineage = size_t;

Lineage lineage_of(Value constant);
/// That of what `primitive` makes of these constants.
Lineage lineage_of(const Primitive& primitive, const Values& constants);

Value add_constant(Graph& graph, Tensor tensor, Lineage lineage);

} // namespace ingot::translator
