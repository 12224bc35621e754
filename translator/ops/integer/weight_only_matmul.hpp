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

/// A matrix of weights as the constants that WeightOnlyMatMul takes.
struct BlockTables {
  Value values;
  Value scales;
  Value zeros;
  int64_t block;

  /// 4 or 8.
  int64_t bits() const;
};

/// For [depth, columns] weights. Nothing if so few of them share a scale that narrow weights would save nothing.
std::optional<BlockTables> block_tables(Graph& graph, const ScaledIntegers& weights);

/// The float32 filters [1, depth, columns] of a convolution, from the operands of BlockTables. They are not folded, so
/// that lowering can keep them narrow.
struct BlockFilters final : Primitive {
  int64_t block;

  explicit BlockFilters(int64_t rows) : block(rows) {}
  std::string_view name() const override { return "block_filters"; }
  std::string attributes() const override { return text("in blocks of {}", block); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
};

Value weight_only_matmul(Value x, const BlockTables& weights);
/// No value where block_tables() gives nothing.
Value weight_only_matmul(Value x, const ScaledIntegers& weights);

} // namespace ingot::translator
