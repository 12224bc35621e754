// The passes see all weights as float32. These steps store them as narrow again as the model did.
#pragma once

#include "passes/pass.hpp"

namespace ingot::translator {

/// Looks up rows in a narrow table, and widens only those.
GraphRewrite narrow_tables;
/// Narrows the float32 weights of a decoder that lose nothing by it.
ModelRewrite find_narrow_weights;

/// For layers whose kernels are chosen and fused.
GraphRewrite narrow_weights;

/// What all constants take at their stored types, if most of that is narrow.
std::optional<int64_t> narrow_weight_bytes(const Graph& graph);

} // namespace ingot::translator
