// Matrix products.
#pragma once

#include "ir/graph.hpp"
#include "ops/elementwise/epilogue.hpp"

namespace ingot::translator {

/// An epilogue works on one row at a time, so many rows of very few columns are better left to a map.
bool suits_epilogue(const Type& result);

/// [..., rows, depth] times [depth, columns], or times matrices with the same leading axes. A [columns] bias may
/// follow.
struct MatMul : WithEpilogue {
  bool has_bias = false;

  std::string_view name() const override { return "matmul"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool takes_epilogue(const Node& node) const override { return suits_epilogue(node.types[0]); }
  bool may_overwrite(const Node& node, size_t index) const override { return is_epilogue_operand(node, index); }
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<MatMul>(*this); }

  /// Whether one right matrix serves all leading axes, so that those are merely more rows.
  virtual bool shares_right(const Node& node) const { return node.inputs[1].rank() == 2; }
};

/// numpy.matmul, for floating-point and integer types. Integers wrap.
Value matmul(Value a, Value b);

/// All leading axes as one, if the strides allow that.
std::optional<Layout> as_rows(const Layout& layout);

/// For evaluators.
std::vector<double> to_reals(const Tensor& tensor);

} // namespace ingot::translator
