// A float32 product with weights that stay 4 or 8 bits wide in memory.
#pragma once

#include "ops/elementwise/epilogue.hpp"
#include "ops/integer/quantize.hpp"

namespace ingot::translator {

/// The operands are [..., depth], the uint8 weights [depth, columns], and their float32 scales and uint8 zero points,
/// both [blocks, columns]. A weight stands for (weight - zero) * scale.
struct WeightOnlyMatMul : WithEpilogue {
  int64_t columns = 0;
  int64_t block = 1; ///< The neighbours along the depth that share a scale and a zero point.

  std::string_view name() const override { return "weight_only_matmul"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<WeightOnlyMatMul>(*this); }
};

/// `x` times [depth, columns] weights. No value if so few of them share a scale that narrow weights would save nothing.
Value weight_only_matmul(Value x, const ScaledIntegers& weights);

} // namespace ingot::translator
