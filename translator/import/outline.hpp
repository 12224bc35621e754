// The ONNX nodes of a model by name alone, for cutting it at other tensors than its outputs.
#pragma once

#include "import/source.hpp"

namespace ingot::translator {

struct NodeOutline {
  std::string name;
  std::string op;
  /// With the outer tensors that its bodies read.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// The main graph's nodes that depend on an input, each after those that it reads from.
std::vector<NodeOutline> outline(const Source& source);

/// The model as a file, in which these tensors are outputs too.
std::string serialize_with_outputs(const Source& source, const std::vector<std::string>& outputs);

} // namespace ingot::translator
