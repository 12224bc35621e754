// A one-hot row times a matrix is a row of that matrix.
#include <cmath>

#include "ops/dense/matmul.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// The bools that `x` spells as ones and zeros.
Value condition_of(Value x) {
  if (const auto converted = match(x, MapOp::cast)) return (*converted)[0].value;
  const auto choice = match(x, MapOp::select);
  return choice && uniform_number((*choice)[1]) == 1 && uniform_number((*choice)[2]) == 0 ? (*choice)[0].value
                                                                                          : Value{};
}

bool counts_to(Value x, const Dim& depth) {
  if (!x || x.constant() == nullptr || x.dtype() == DType::string || x.dim(-1) != depth) return false;
  const Ints counted = axis_range(0, depth.value());
  return to_reals(*x.constant()) == std::vector<double>(counted.begin(), counted.end());
}

Value as_table_lookup(Value result) {
  const auto* product = result.from<MatMul>();
  if (product == nullptr || result.dtype() != DType::f32 || result.node->inputs.size() != 2 ||
      !product->epilogue.empty())
    return {};
  const Value table = result.operand(1);
  const Value condition = condition_of(result.operand(0));
  if (table.constant() == nullptr || table.rank() != 2 || !condition) return {};

  for (const auto& [index, numbers] : match_either_way(condition, MapOp::equal)) {
    if (!index.value || index.value.dim(-1) != 1 || !counts_to(numbers.value, table.dim(0))) continue;
    // Zero times infinity would have reached every row.
    for (const float weight : table.constant()->elements<float>()) {
      if (!std::isfinite(weight)) return {};
    }
    // An index that equals no column reads a further row of zeros.
    const Value row = cast(index.value, DType::i64);
    const Value is_whole = equal(cast(row, index.value.dtype()), index.value);
    const auto depth = static_cast<double>(table.dim(0).value());
    const Value rows = concat({table, full(result.graph(), {1, table.dim(1)}, 0, DType::f32)}, 0);
    return reshape(gather(rows, where(logical_and(is_whole, logical_and(row >= 0, row < depth)), row, depth), 0),
                   result.shape());
  }
  return {};
}

} // namespace

bool look_up_one_hot(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(as_table_lookup)); }

} // namespace ingot::translator
