// Matrix products of two int8 tensors that are both computed at run time.
#pragma once

#include "ops/integer/integer_elementwise.hpp"

namespace ingot::translator {

/// [..., rows, depth] times [..., depth, columns], with the same leading axes.
struct IntegerBatchMatMul final : Primitive {
  Multiplication multiplication;
  std::optional<OutputQuantization> result; ///< Without it, the result is float32.

  explicit IntegerBatchMatMul(Multiplication how) : multiplication(how) {}
  std::string_view name() const override { return "integer_batch_matmul"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;

  /// How many threads may work at once; each needs scratch of its own.
  int64_t tasks(const Node& node) const;
};

} // namespace ingot::translator
