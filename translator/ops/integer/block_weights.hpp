// Matrices of weights that stay 4 or 8 bits wide in memory, with a scale and a zero point for each block of a column.
#pragma once

#include "ops/integer/quantize.hpp"

namespace ingot::translator {

/// A [depth, columns] matrix as operands with a row for each column: the uint8 values [columns, blocks, block_bytes()],
/// lowest bits first, the scales [columns, blocks] and, unless it is symmetric, uint8 zero points of that shape.
struct BlockFormat {
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t bits = 8;
  int64_t block = 1;
  bool is_symmetric = false; ///< Whether each zero point is the middle of the range.

  std::string name() const;
  int64_t blocks() const { return (depth + block - 1) / block; }
  int64_t block_bytes() const;
  size_t operand_count() const { return is_symmetric ? 2 : 3; }
  /// What one column stands for: (value - zero) * scale.
  std::vector<double> column(std::span<const Tensor> operands, int64_t index) const;
};

struct BlockWeights {
  BlockFormat format;
  Values operands;
};

/// Weight files need a form that does not depend on the values more than that of release 0.1.0 did.
enum class BlockForm : uint8_t { compact, replaceable };

/// For a QuantizedConstant, or a view of one, as a matrix whose columns are its last axis. Nothing if so few weights
/// share a scale that narrow ones would save nothing.
std::optional<BlockWeights> block_weights(Value matrix, BlockForm form);

/// The float32 filters [1, depth, columns] of a convolution, from the operands of BlockWeights. They are not folded, so
/// that lowering can keep them narrow.
struct BlockFilters final : Primitive {
  BlockFormat format;

  explicit BlockFilters(BlockFormat of_weights) : format(of_weights) {}
  std::string_view name() const override { return "block_filters"; }
  std::string attributes() const override { return format.name(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
};

/// Looks up embeddings: the columns that operand 0 indexes, as [..., depth]. The operands of BlockWeights follow.
struct BlockGather : Primitive {
  BlockFormat format;

  explicit BlockGather(BlockFormat of_weights) : format(of_weights) {}
  std::string_view name() const override { return "gather_columns"; }
  std::string attributes() const override { return format.name(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
};

Value block_gather(const BlockWeights& weights, Value indices);

} // namespace ingot::translator
