// What the pass integer_layers leaves in floating point.
#pragma once

#include "ir/model.hpp"

namespace ingot::translator {

/// Takes a graph right after that pass. Empty for a model that is not quantised.
std::vector<FloatLayer> float_layers(Graph& graph);

} // namespace ingot::translator
