// Chooses the kernel for a matrix product.
#include <algorithm>

#include "ir/builder.hpp"
#include "lower/layers/dense.hpp"
#include "lower/selection.hpp"
#include "ops/reduction/reduce.hpp"
#include "target/conv_cost.hpp"

namespace ingot::translator {
namespace {

/// Where the left operand is x times one factor for each step along the depth, as after squeeze-and-excite, and the
/// weights are the smaller, they take the factors.
void move_factors_to_weights(Values& inputs) {
  const Value left = inputs[0];
  const auto* map = left.from<Map>();
  if (map == nullptr || left.uses() != 1 || map->program.size() != 3 || map->program.back().op != MapOp::mul) return;
  if (left.node->inputs.size() != 2 || inputs[1].rank() != 3 ||
      2 * max_bytes(inputs[1].type()) > max_bytes(left.type()))
    return;
  for (size_t side = 0; side < 2; ++side) {
    const Value factors = left.operand(side);
    const Value x = left.operand(1 - side);
    if (x.shape() != left.shape() || element_count(factors.shape()) != left.dim(-1) || factors.dim(-1) != left.dim(-1))
      continue;
    inputs[0] = x;
    inputs[1] = inputs[1] * reshape(factors, {left.dim(-1), 1});
    return;
  }
}

bool is_worth_packing(Value left, Value right, const Target& target) {
  if (right.dtype() != DType::f32 || !right.dim(-1).is_constant() || right.dim(-1) == 0) return false;
  const int64_t columns = right.dim(-1).value();
  if (right.constant() != nullptr) {
    const int64_t filling = (panel_width - columns % panel_width) % panel_width;
    const int64_t depth = right.dim(-2).value();
    const int64_t inputs = element_count(left.shape()).upper();
    // Panels of bfloat16 are smaller than the matrix, even with their filling.
    const bool is_halved = target.multiplies_bfloat16 && gains_from_bfloat16({depth, depth, inputs, inputs * columns});
    return target.has_room_for_weights || filling * 32 <= columns || is_halved;
  }
  // A copy at run time pays where many rows pass over long rows of the right operand, each of which would take a page
  // of its own.
  const Dim rows = right.rank() == 2 ? element_count(left.shape(), 0, left.rank() - 1) : left.dim(-2);
  return target.has_room_for_weights && rows.upper() >= 96 && columns >= 256 && right.dim(-2).upper() >= 128;
}

/// Where the columns would leave most of each vector empty, the vectors run along another axis.
Value add_narrow_product(const MatMul& product, const Values& inputs) {
  const Value left = inputs[0];
  const Value right = inputs[1];
  if (left.dtype() != DType::f32 || right.rank() != 2 || !product.epilogue.empty()) return {};
  Value sums;
  if (left.constant() != nullptr && left.rank() == 2 &&
      2 * right.dim(1).upper() <= std::min<int64_t>(panel_width, left.dim(0).value())) {
    const PanelMatMul swapped({}, {left.dim(0).value()});
    sums = transpose(add_packed(swapped, {transpose(right, {1, 0}), transpose(left, {1, 0})})[0], {1, 0});
  } else if (right.dim(1) == 1 && right.dim(0).upper() >= 3 * panel_width) {
    sums = reduce(left * transpose(right, {1, 0}), Fold::sum, {-1});
  }
  return sums && product.has_bias ? sums + inputs[2] : sums;
}

} // namespace

Value select_matmul(const MatMul& product, Values inputs, const Target& target) {
  if (const Value narrow = target.has_room_for_weights ? add_narrow_product(product, inputs) : Value{}) return narrow;
  if (!is_worth_packing(inputs[0], inputs[1], target)) return {};
  const PanelMatMul layer(product, {inputs[1].dim(-1).value()});
  inputs[1] = layer.weight_layout.pack(inputs[1]);
  if (target.has_room_for_weights) move_factors_to_weights(inputs);
  return inputs[0].graph().add(layer, inputs)[0];
}

} // namespace ingot::translator
