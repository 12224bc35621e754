// A float32 product with weights that stay 4 or 8 bits wide in memory.
#pragma once

#include "ops/elementwise/epilogue.hpp"
#include "ops/integer/block_weights.hpp"

namespace ingot::translator {

/// What a product multiplies its weights by.
enum class Activations : uint8_t {
  float32,
  int8, ///< Each input_block() of a row is rounded to multiples of 1 / 127 of its largest magnitude.
};

/// The operands are [..., depth] and those of BlockWeights.
struct WeightOnlyMatMul : WithEpilogue {
  BlockFormat format;
  Activations activations;

  WeightOnlyMatMul(BlockFormat of_weights, Activations how) : format(of_weights), activations(how) {}
  bool rounds_inputs() const { return activations == Activations::int8; }
  std::string_view name() const override { return rounds_inputs() ? "integer_block_matmul" : "weight_only_matmul"; }
  std::string attributes() const override { return format.name() + epilogue.attributes(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<WeightOnlyMatMul>(*this); }
};

/// The activations stay floats if the blocks do not suit int8.
Value weight_only_matmul(Value x, const BlockWeights& weights, Activations allowed = Activations::float32);

/// For evaluators: calls visit(block, step) for each block of `rows` that is rounded together.
void for_each_input_block(const BlockFormat& format, std::span<double> rows,
                          const std::function<void(std::span<double>, double)>& visit);

} // namespace ingot::translator
