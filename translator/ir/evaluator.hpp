// Runs a graph inside the translator, slowly and plainly.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

std::vector<Tensor> evaluate(const Primitive& primitive, std::vector<Tensor> inputs,
                             const std::vector<Type>& output_types, Bindings& bindings);

/// `bindings` holds the sizes that the inputs' shapes name, and gains those that the graph measures.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs, Bindings& bindings);

/// Takes the named sizes from the inputs' shapes.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs);

} // namespace ingot::translator
