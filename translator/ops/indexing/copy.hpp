#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

/// Moves a tensor from one layout to another. Only the planner adds these.
struct Copy final : Primitive {
  std::string_view name() const override { return "copy"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return inputs; }
  void evaluate(Evaluation& evaluation) const override { evaluation.outputs = evaluation.inputs; }
};

/// A copy that is part of the graph, so that the buffer of which its operand is a part can be freed.
struct SetAside final : Primitive {
  std::string_view name() const override { return "copy"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return inputs; }
  void evaluate(Evaluation& evaluation) const override { evaluation.outputs = evaluation.inputs; }
  bool accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
};

} // namespace ingot::translator
