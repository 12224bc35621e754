// What the pass integer_layers leaves in floating point.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct Options;

struct FloatLayer {
  Origin origin;
  std::string reason;
};

/// Takes a graph as it was imported, and runs the pass on it. Empty for a model that is not quantised.
std::vector<FloatLayer> float_layers(Graph& graph, const Options& options);

} // namespace ingot::translator
