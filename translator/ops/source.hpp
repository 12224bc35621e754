// Where values come from. Graph::add_input and Graph::add_constant make these nodes.
#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

struct Input final : Primitive {
  std::string_view name() const override { return "input"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& /*inputs*/) const override { return {}; }
  void evaluate(Evaluation& /*evaluation*/) const override {}
  bool has_effect() const override { return true; }
};

struct Constant final : Primitive {
  Tensor tensor;
  size_t lineage; ///< See ir/lineage.hpp.
  DType stored;   ///< See stored_type() there.

  explicit Constant(Tensor value, size_t from = 0, std::optional<DType> narrow = {})
      : tensor(std::move(value)), lineage(from), stored(narrow.value_or(tensor.dtype())) {}
  std::string_view name() const override { return "constant"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& /*inputs*/) const override { return {tensor.type()}; }
  void evaluate(Evaluation& evaluation) const override { evaluation.outputs[0] = tensor; }
};

} // namespace ingot::translator
