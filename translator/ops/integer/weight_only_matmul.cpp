#include "ops/integer/weight_only_matmul.hpp"

#include <algorithm>
#include <numeric>

#include "ops/dense/matmul.hpp"

namespace ingot::translator {
namespace {

/// The largest number of rows such that the scales change only at its multiples.
int64_t block_of(const Tensor& scales) {
  const int64_t depth = scales.sizes()[0];
  const int64_t columns = scales.sizes()[1];
  int64_t block = 0;
  for (int64_t k = 1; k < depth; ++k) {
    const float* row = scales.elements<float>().data() + k * columns;
    if (!std::equal(row, row + columns, row - columns)) block = std::gcd(block, k);
  }
  return block != 0 ? block : depth + depth % 2;
}

} // namespace

std::string WeightOnlyMatMul::attributes() const {
  return text("{} columns in blocks of {}{}", columns, block, epilogue.attributes());
}

std::vector<Type> WeightOnlyMatMul::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  result.shape.back() = columns;
  return {result};
}

void WeightOnlyMatMul::evaluate(Evaluation& evaluation) const {
  const std::vector<double> x = to_reals(evaluation.inputs[0]);
  const int64_t depth = evaluation.inputs[0].sizes().back();
  std::vector<double> weights(depth);
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t entry = k / block * columns + column;
      const int64_t centered = evaluation.inputs[1].integer(k * columns + column) - evaluation.inputs[3].integer(entry);
      weights[k] = static_cast<double>(centered) * evaluation.inputs[2].real(entry);
    }
    for (int64_t row = 0; row < std::ssize(x) / depth; ++row) {
      const double sum = std::inner_product(weights.begin(), weights.end(), x.begin() + row * depth, 0.0);
      evaluation.outputs[0].set_real(row * columns + column, sum);
    }
  }
  epilogue.apply(evaluation);
}

Dim WeightOnlyMatMul::multiply_adds(const Node& node) const { return element_count(node.inputs[0].shape()) * columns; }

int64_t BlockTables::bits() const {
  // The two halves of a byte must lie in one block.
  return std::ranges::max(values.constant()->elements<uint8_t>()) < 16 && block % 2 == 0 ? 4 : 8;
}

std::optional<BlockTables> block_tables(Graph& graph, const ScaledIntegers& weights) {
  constexpr int64_t smallest_block = 2;
  const int64_t depth = weights.integers.sizes()[0];
  const int64_t columns = weights.integers.sizes()[1];
  const int64_t block = block_of(weights.scales);
  if (block < smallest_block) return {};

  const std::span<const int16_t> integers = weights.integers.elements<int16_t>();
  const auto for_each_weight = [&](const auto& visit) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t first_entry = k / block * columns;
      for (int64_t column = 0; column < columns; ++column) visit(k * columns + column, first_entry + column);
    }
  };

  Tensor scales(DType::f32, {(depth + block - 1) / block, columns});
  Tensor zeros(DType::u8, scales.sizes());
  const std::span<uint8_t> zero_of = zeros.elements<uint8_t>();
  for_each_weight([&](int64_t index, int64_t entry) {
    scales.elements<float>()[entry] = weights.scales.elements<float>()[index];
    zero_of[entry] = static_cast<uint8_t>(std::max<int>(zero_of[entry], -integers[index]));
  });
  Tensor values(DType::u8, weights.integers.sizes());
  int largest = 0;
  for_each_weight([&](int64_t index, int64_t entry) {
    const int value = integers[index] + zero_of[entry];
    largest = std::max(largest, value);
    values.elements<uint8_t>()[index] = static_cast<uint8_t>(value);
  });
  if (largest > 255) return {};
  return BlockTables{graph.add_constant(values), graph.add_constant(scales), graph.add_constant(zeros), block};
}

std::vector<Type> BlockFilters::infer(const std::vector<Type>& inputs) const {
  return {{DType::f32, {1, inputs[0].shape[0], inputs[0].shape[1]}}};
}

void BlockFilters::evaluate(Evaluation& evaluation) const {
  const Tensor& values = evaluation.inputs[0];
  const int64_t columns = values.sizes()[1];
  for (int64_t i = 0; i < values.count(); ++i) {
    const int64_t entry = i / columns / block * columns + i % columns;
    const int64_t centered = values.integer(i) - evaluation.inputs[2].integer(entry);
    evaluation.outputs[0].set_real(i, static_cast<double>(centered) * evaluation.inputs[1].real(entry));
  }
}

Value weight_only_matmul(Value x, const BlockTables& weights) {
  WeightOnlyMatMul product;
  product.columns = weights.values.dim(1).value();
  product.block = weights.block;
  return x.graph().add(product, {x, weights.values, weights.scales, weights.zeros})[0];
}

Value weight_only_matmul(Value x, const ScaledIntegers& weights) {
  const std::optional<BlockTables> tables = block_tables(x.graph(), weights);
  return tables ? weight_only_matmul(x, *tables) : Value{};
}

} // namespace ingot::translator
