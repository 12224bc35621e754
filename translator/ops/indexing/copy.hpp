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

} // namespace ingot::translator
