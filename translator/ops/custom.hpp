#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

/// A call of the user's own function: function(inputs..., outputs..., attributes... [, scratch]).
struct CustomCall final : Primitive {
  /// A number is a tensor of rank 0, and a list one of rank 1.
  struct Attribute {
    std::optional<std::string> text{};
    Tensor numbers{};
    bool by_value = false;
  };

  std::string function;
  std::string header;
  std::vector<Type> results;
  std::vector<Attribute> settings;
  std::optional<int64_t> scratch;

  std::string_view name() const override { return function; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& /*inputs*/) const override { return results; }
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
  /// It may do anything, so it is neither merged with its like nor dropped.
  bool has_effect() const override { return true; }
  int64_t scratch_bytes(const Node& /*node*/) const override { return scratch.value_or(0); }
};

} // namespace ingot::translator
