// The types in the declaration of a custom operator, such as "T[..., rows, (width + 1) / 2]".
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// What the names in the types stand for, at one node.
class OperatorSignature {
public:
  explicit OperatorSignature(Graph& graph) : graph_(graph) {}

  void define(const std::string& name, const Dim& size) { sizes_[name] = size; }
  /// Gives the new names in `pattern` their meaning from `actual`, and requires the rest to agree.
  void match(const std::string& pattern, const Type& actual);

  Type type(const std::string& pattern) const;
  Dim size(const std::string& expression) const;

private:
  DType dtype(const std::string& name) const;

  Graph& graph_;
  std::map<std::string, Dim> sizes_;
  std::map<std::string, DType> dtypes_;
  std::optional<Shape> ellipsis_;
};

} // namespace ingot::translator
