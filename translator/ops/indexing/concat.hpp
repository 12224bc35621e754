#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

/// Has no kernel: the planner has producers write into their part of the result, and copies the rest.
struct Concat final : Primitive {
  int64_t axis;

  explicit Concat(int64_t along) : axis(along) {}
  std::string_view name() const override { return "concat"; }
  std::string attributes() const override { return std::to_string(axis); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  PrimitivePtr permuted(const Ints& order) const override { return std::make_shared<Concat>(inverse(order)[axis]); }
  bool accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
};

} // namespace ingot::translator
