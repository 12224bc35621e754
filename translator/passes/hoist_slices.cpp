// Where an output is a slice, as the last token's logits are, computes only the rows that it keeps.
#include <algorithm>
#include <unordered_set>

#include "ops/dense/matmul.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/integer/weight_only_matmul.hpp"
#include "ops/reduction/normalize.hpp"
#include "ops/reduction/softmax.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

namespace {

struct Rows {
  int64_t axis;
  Dim start;
  Dim size;
  Dim step;

  Rows along(int64_t other) const { return {other, start, size, step}; }
};

/// Whether each position along `axis` comes of that position of operand 0, and of no other.
bool works_row_by_row(Value x, int64_t axis) {
  if (const auto* layer = x.from<WithEpilogue>(); layer != nullptr && !layer->epilogue.empty()) return false;
  if (const auto* norm = x.from<Normalize>()) return std::ranges::count(norm->axes, axis) == 0;
  if (const auto* softmax = x.from<Softmax>()) return softmax->axis != axis;
  if (axis + 1 == x.rank()) return false;
  if (const auto* product = x.from<IntegerConv>()) {
    const auto serves_all_rows = [](Value y) { return y.constant() != nullptr || element_count(y.shape()) == 1; };
    return product->window.rank() == 0 &&
           std::all_of(x.node->inputs.begin() + 1, x.node->inputs.end(), serves_all_rows);
  }
  return x.from<WeightOnlyMatMul>() != nullptr || (x.from<MatMul>() != nullptr && x.operand(1).rank() == 2);
}

/// The axis of a reshape's operand that becomes `axis` of `x`.
std::optional<int64_t> axis_before_reshape(Value x, int64_t axis) {
  const Shape& shape = x.operand(0).shape();
  for (int64_t before = 0; before < std::ssize(shape); ++before) {
    if (shape[before] == x.dim(axis) && element_count(shape, 0, before) == element_count(x.shape(), 0, axis))
      return before;
  }
  return std::nullopt;
}

Value sliced_early(Value x, const Rows& rows, int64_t depth);

/// The rows of `x` from those of its operands, or no value.
Value from_sliced_operands(Value x, const Rows& rows, int64_t depth) {
  constexpr int64_t deepest = 64;
  if (x.uses() > 1 || depth > deepest) return {};
  if (const auto* order = x.from<Transpose>())
    return transpose(sliced_early(x.operand(0), rows.along(order->order[rows.axis]), depth), order->order);
  if (x.from<Reshape>() != nullptr) {
    const std::optional<int64_t> before = axis_before_reshape(x, rows.axis);
    Shape shape = x.shape();
    shape[rows.axis] = rows.size;
    return before ? reshape(sliced_early(x.operand(0), rows.along(*before), depth), shape) : Value{};
  }
  Values inputs = x.node->inputs;
  if (x.from<Map>() != nullptr) {
    for (Value& input : inputs) {
      if (input.dim(rows.axis) != 1) input = sliced_early(input, rows, depth);
    }
  } else if (works_row_by_row(x, rows.axis)) {
    inputs[0] = sliced_early(inputs[0], rows, depth);
  } else {
    return {};
  }
  x.graph().current_origins = x.node->origins;
  return x.graph().add(x.node->primitive, inputs)[0];
}

Value sliced_early(Value x, const Rows& rows, int64_t depth) {
  const Value hoisted = from_sliced_operands(x, rows, depth + 1);
  return hoisted ? hoisted : slice(x, rows.axis, rows.start, rows.size, rows.step);
}

/// Whether a product lies on the way back from `x`. Other layers save too little.
bool comes_of_a_product(Value x, int64_t depth = 0) {
  constexpr int64_t deepest = 16;
  if (x.uses() > 1 || depth > deepest) return false;
  return x.node->primitive->multiply_adds(*x.node) != 0 ||
         std::ranges::any_of(x.node->inputs, [&](Value input) { return comes_of_a_product(input, depth + 1); });
}

Value hoist_slice(Value x) {
  const Slice& part = *x.from<Slice>();
  const Value whole = x.operand(0);
  Ints cut;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (part.sizes[axis] != whole.dim(axis) || part.steps[axis] != 1) cut.push_back(axis);
  }
  if (cut.size() != 1 || x.dim(cut[0]).upper() >= whole.dim(cut[0]).upper() || !comes_of_a_product(whole)) return {};
  return from_sliced_operands(whole, {cut[0], part.starts[cut[0]], part.sizes[cut[0]], part.steps[cut[0]]}, 0);
}

} // namespace

bool hoist_slices(Graph& graph, const Options& /*options*/) {
  std::unordered_set<const Node*> slices;
  for (Value x : graph.outputs()) {
    for (; x.from<ViewPrimitive>() != nullptr || (x.from<Map>() != nullptr && x.node->inputs.size() == 1);
         x = x.operand(0)) {
      if (x.from<Slice>() != nullptr) slices.insert(x.node);
    }
  }
  return !slices.empty() &&
         rewrite(graph, value_rule([&](Value x) { return slices.erase(x.node) > 0 ? hoist_slice(x) : Value{}; }));
}

} // namespace ingot::translator
