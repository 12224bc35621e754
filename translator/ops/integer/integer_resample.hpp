// Linear resizing of int8 values.
#pragma once

#include "ops/integer/integer_ops.hpp"
#include "ops/vision/resample.hpp"

namespace ingot::translator {

/// Blends (value - zero) * factor as `resize` would, and has the same operands. Each axis has one or two taps.
struct IntegerResample final : Primitive {
  Resample resize;
  Summand input;
  OutputQuantization result;

  IntegerResample(Resample how, Summand from, OutputQuantization to)
      : resize(std::move(how)), input(from), result(to) {}
  std::string_view name() const override { return "integer_resample"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return resize.infer(inputs); }
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override { return resize.multiply_adds(node); }
  PrimitivePtr permuted(const Ints& order) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override {
    return resize.accepts_input(node, index, layout);
  }
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override {
    return resize.accepts_output(node, index, layout);
  }
};

} // namespace ingot::translator
