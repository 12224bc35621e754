// Matrix products in which neither operand is a weight.
#pragma once

#include <unordered_set>

#include "ir/graph.hpp"

namespace ingot::translator {

/// For the result of a MatMul whose operands are both quantised: the same floats from an integer layer, or no value.
Value integer_batch_matmul(Value product);

/// The products whose results go through a softmax into another product without being quantised. The fused attention
/// that they become is faster than an integer product whose scores reach memory as floats.
std::unordered_set<const Node*> float_attention_scores(Graph& graph);

} // namespace ingot::translator
