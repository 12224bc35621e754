// Where a constant comes from: whether training may change it, and how narrow the model stored it. With --weights file,
// the code must not depend on what trainable constants happen to hold.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Stands for the model's weights that a constant was computed from, and for how. Zero if it is not known to be from
/// any. Constants of different lineage are never merged.
using Lineage = size_t;

Lineage lineage_of(Value constant);
/// That of what `primitive` makes of these constants.
Lineage lineage_of(const Primitive& primitive, const Values& constants);

/// float16, bfloat16 or int8 for a float32 constant whose elements were widened from that type and since then only
/// moved, so that it holds them exactly whatever their values. For any other value, its own type.
DType stored_type(Value x);
/// The narrow type, if any, of which that holds for what `primitive` makes of these constants.
std::optional<DType> stored_type(const Primitive& primitive, const Values& constants);

Value add_constant(Graph& graph, Tensor tensor, Lineage lineage, std::optional<DType> stored = {});

} // namespace ingot::translator
