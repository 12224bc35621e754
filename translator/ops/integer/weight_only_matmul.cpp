#include "ops/integer/weight_only_matmul.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ingot/kernels/dense/block_layout.hpp"
#include "ops/dense/matmul.hpp"

namespace ingot::translator {

std::vector<Type> WeightOnlyMatMul::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  result.shape.back() = format.columns;
  return {result};
}

void for_each_input_block(const BlockFormat& format, std::span<double> rows,
                          const std::function<void(std::span<double>, double)>& visit) {
  while (!rows.empty()) {
    const int64_t left_in_row = (std::ssize(rows) - 1) % format.depth + 1;
    const std::span<double> block = rows.first(std::min<int64_t>(input_block(format.block), left_in_row));
    double peak = 0;
    for (const double x : block) peak = std::isfinite(x) ? std::max(peak, std::abs(x)) : NAN;
    visit(block, peak / 127);
    rows = rows.subspan(block.size());
  }
}

void WeightOnlyMatMul::evaluate(Evaluation& evaluation) const {
  std::vector<double> x = to_reals(evaluation.inputs[0]);
  if (rounds_inputs()) {
    for_each_input_block(format, x, [](std::span<double> block, double step) {
      for (double& each : block) each = step == 0 ? 0 : std::nearbyint(each / step) * step;
    });
  }
  for (int64_t column = 0; column < format.columns; ++column) {
    const std::vector<double> weights = format.column(std::span(evaluation.inputs).subspan(1), column);
    for (int64_t row = 0; row < std::ssize(x) / format.depth; ++row) {
      const double sum = std::inner_product(weights.begin(), weights.end(), x.begin() + row * format.depth, 0.0);
      evaluation.outputs[0].set_real(row * format.columns + column, sum);
    }
  }
  epilogue.apply(evaluation);
}

Dim WeightOnlyMatMul::multiply_adds(const Node& node) const {
  return element_count(node.inputs[0].shape()) * format.columns;
}

Value weight_only_matmul(Value x, const BlockWeights& weights, Activations allowed) {
  const int64_t block = weights.format.block;
  const bool suits_int8 = block % 8 == 0 && block % input_block(block) == 0;
  Values inputs = weights.operands;
  inputs.insert(inputs.begin(), x);
  return x.graph().add(WeightOnlyMatMul(weights.format, suits_int8 ? allowed : Activations::float32), inputs)[0];
}

} // namespace ingot::translator
