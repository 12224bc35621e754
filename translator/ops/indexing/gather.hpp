#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

/// Replaces `axis` of the first operand by the entries that the second indexes, as numpy.take does.
/// A negative index counts from the end.
struct Gather final : Primitive {
  int64_t axis;

  explicit Gather(int64_t along) : axis(along) {}
  std::string_view name() const override { return "gather"; }
  std::string attributes() const override { return std::to_string(axis); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
};

} // namespace ingot::translator
