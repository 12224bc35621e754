// Frees the constants that folding has used up, so that a chain of them takes the memory of a few.
#pragma once

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {

/// Watches the constants that are added to a graph while the nodes of one scope are imported.
class SpentConstants {
public:
  using Names = std::unordered_map<std::string, Datum>;

  /// `names` are those of the scope, followed by those of the scopes around it.
  SpentConstants(Graph& graph, std::vector<const Names*> names, const std::vector<const onnx::NodeProto*>& order,
                 const std::vector<std::string>& outputs);

  /// To be called after each node of the order. A constant that nothing can read any more loses its elements.
  void release();

private:
  Graph& graph_;
  std::vector<const Names*> names_;
  /// For each name that is read, how many nodes are done after its last reader.
  std::unordered_map<std::string_view, size_t> needed_until_;
  size_t done_ = 0;
  size_t nodes_seen_;
  std::vector<Node*> constants_;
  int64_t new_bytes_ = 0;
};

} // namespace ingot::translator
