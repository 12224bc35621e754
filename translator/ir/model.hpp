// A graph together with what its users see of it.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// An input or output of the model. It stands for the graph's value at the same position.
struct Port {
  std::string name;
  Type type;
};

struct Model {
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The sizes that the caller chooses for each run.
  std::vector<SymbolPtr> sizes;
  /// ONNX's producer, version, doc string and metadata properties.
  std::vector<std::pair<std::string, std::string>> metadata;
  /// What the user should hear about choices made for them.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

} // namespace ingot::translator
