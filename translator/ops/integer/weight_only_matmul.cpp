#include "ops/integer/weight_only_matmul.hpp"

#include <algorithm>
#include <numeric>

#include "ops/dense/matmul.hpp"
#include "ops/integer/integer_ops.hpp"

namespace ingot::translator {
namespace {

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// In [panels, lines, 16].
int64_t panel_index(int64_t lines, int64_t line, int64_t column) {
  return (column / panel_width * lines + line) * panel_width + column % panel_width;
}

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
  return text("{} columns of {} bits in blocks of {}{}", columns, bits, block, epilogue.attributes());
}

std::vector<Type> WeightOnlyMatMul::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  result.shape.back() = columns;
  return {result};
}

void WeightOnlyMatMul::evaluate(Evaluation& evaluation) const {
  const std::vector<double> x = to_reals(evaluation.inputs[0]);
  const Tensor& codes = evaluation.inputs[1];
  const int64_t depth = evaluation.inputs[0].sizes().back();
  const int64_t per_byte = 8 / bits;
  std::vector<double> weights(depth);
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t byte = codes.integer(panel_index(codes.sizes()[1], k / per_byte, column));
      const int64_t code = (byte >> (k % per_byte * bits)) % (int64_t{1} << bits);
      const int64_t entry = panel_index(divide_up(depth, block), k / block, column);
      weights[k] = static_cast<double>(code - evaluation.inputs[3].integer(entry)) * evaluation.inputs[2].real(entry);
    }
    for (int64_t row = 0; row < std::ssize(x) / depth; ++row) {
      const double sum = std::inner_product(weights.begin(), weights.end(), x.begin() + row * depth, 0.0);
      evaluation.outputs[0].set_real(row * columns + column, sum);
    }
  }
  epilogue.apply(evaluation);
}

Dim WeightOnlyMatMul::multiply_adds(const Node& node) const { return element_count(node.inputs[0].shape()) * columns; }

bool WeightOnlyMatMul::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, layout);
  return index == 0 ? is_rows(layout) : layout.is_dense();
}

bool WeightOnlyMatMul::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return is_rows(layout);
}

Value weight_only_matmul(Value x, const ScaledIntegers& weights) {
  constexpr int64_t smallest_block = 2;
  const int64_t depth = weights.integers.sizes()[0];
  WeightOnlyMatMul product;
  product.columns = weights.integers.sizes()[1];
  product.block = block_of(weights.scales);
  if (product.block < smallest_block) return {};

  const int64_t panels = divide_up(product.columns, panel_width);
  const int64_t blocks = divide_up(depth, product.block);
  const std::span<const int16_t> integers = weights.integers.elements<int16_t>();
  const auto for_each_weight = [&](const auto& visit) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t column = 0; column < product.columns; ++column) {
        visit(k, column, integers[k * product.columns + column], panel_index(blocks, k / product.block, column));
      }
    }
  };

  Tensor scales(DType::f32, {panels, blocks, panel_width});
  Tensor zeros(DType::u8, scales.sizes());
  const std::span<uint8_t> zero_of = zeros.elements<uint8_t>();
  for_each_weight([&](int64_t k, int64_t column, int weight, int64_t entry) {
    scales.elements<float>()[entry] = weights.scales.elements<float>()[k * product.columns + column];
    zero_of[entry] = static_cast<uint8_t>(std::max<int>(zero_of[entry], -weight));
  });
  int largest = 0;
  for_each_weight(
      [&](int64_t, int64_t, int weight, int64_t entry) { largest = std::max(largest, weight + zero_of[entry]); });
  if (largest > 255) return {};
  product.bits = largest < 16 && product.block % 2 == 0 ? 4 : 8;

  const int64_t per_byte = 8 / product.bits;
  Tensor codes(DType::u8, {panels, divide_up(depth, per_byte), panel_width});
  for_each_weight([&](int64_t k, int64_t column, int weight, int64_t entry) {
    codes.elements<uint8_t>()[panel_index(codes.sizes()[1], k / per_byte, column)] |=
        static_cast<uint8_t>((weight + zero_of[entry]) << (k % per_byte * product.bits));
  });
  Graph& graph = x.graph();
  return graph.add(product, {x, graph.add_constant(codes), graph.add_constant(scales), graph.add_constant(zeros)})[0];
}

} // namespace ingot::translator
