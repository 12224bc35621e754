#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Of float32. A slice with a NaN or +infinity, or with nothing but -infinity, becomes NaN.
struct Softmax final : Primitive {
  enum class Result : uint8_t { probability, logarithm };

  int64_t axis;
  bool logarithm;

  Softmax(int64_t along, Result result) : axis(along), logarithm(result == Result::logarithm) {}
  std::string_view name() const override { return logarithm ? "log_softmax" : "softmax"; }
  std::string attributes() const override { return std::to_string(axis); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return inputs; }
  void evaluate(Evaluation& evaluation) const override;
  PrimitivePtr permuted(const Ints& order) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t /*index*/) const override { return true; }
};

Value softmax(Value x, int64_t axis);
Value log_softmax(Value x, int64_t axis);

} // namespace ingot::translator
