#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

/// The float32 scale and the zero point under which uint8 values just cover a float32 tensor, and zero.
struct DynamicRange final : Primitive {
  std::string_view name() const override { return "dynamic_range"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
};

} // namespace ingot::translator
