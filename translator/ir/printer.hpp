// A graph as text, for reading what the passes did.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

std::string to_string(const Graph& graph);

} // namespace ingot::translator
