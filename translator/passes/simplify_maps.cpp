// Keeps maps from working on repetitions, and drops those that change nothing.
#include <algorithm>

#include "ir/lineage.hpp"
#include "ir/primitives/view.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// The smallest tensor that broadcasts to `x`.
Value without_repetitions(Value x) {
  if (lineage_of(x) != 0) return x;
  if (const Tensor* tensor = x.constant(); tensor != nullptr && tensor->count() > 1 && tensor->is_uniform()) {
    return x.graph().add_constant(tensor->strided_copy({}, {}));
  }
  if (x.from<Expand>() == nullptr) return x;
  const Value source = x.operand(0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    // An extent that only run time can tell from 1 needs its Expand.
    if (source.dim(axis) != 1 && source.dim(axis) != x.dim(axis)) return x;
  }
  return without_repetitions(source);
}

bool is_number(Value x, double number) {
  const Tensor* tensor = x.constant();
  return tensor != nullptr && lineage_of(x) == 0 && tensor->count() == 1 && tensor->real(0) == number;
}

/// The argument that an operation merely passes on. The sign of a zero does not count.
Value passed_on(MapOp op, const Values& x) {
  if (op == MapOp::select) return is_number(x[0], 1) ? x[1] : is_number(x[0], 0) ? x[2] : Value{};
  const bool multiplies = op == MapOp::mul || op == MapOp::logical_and;
  const bool adds = op == MapOp::add || op == MapOp::logical_or;
  if (!multiplies && !adds && op != MapOp::sub && op != MapOp::div) return {};
  const double neutral = multiplies || op == MapOp::div ? 1 : 0;
  if (is_number(x[1], neutral)) return x[0];
  return (multiplies || adds) && is_number(x[0], neutral) ? x[1] : Value{};
}

Value simplify(Value result) {
  const auto* map = result.from<Map>();
  if (map == nullptr) return {};
  const MapStep& operation = map->program.back();
  Values arguments;
  bool shrinks = false;
  for (const size_t position : operation.arguments) {
    const MapStep& step = map->program[position];
    if (!step.arguments.empty()) return {};
    if (step.op == MapOp::literal) {
      arguments.push_back(add_constant(result.graph(), step.literal, step.operand));
    } else {
      arguments.push_back(without_repetitions(result.operand(step.operand)));
      shrinks = shrinks || arguments.back() != result.operand(step.operand);
    }
  }
  if (const Value same = passed_on(operation.op, arguments)) return expand(same, result.shape());

  // Constants alone would be computed now, even a division by zero that no run reaches.
  const bool all_constant =
      std::all_of(arguments.begin(), arguments.end(), [](Value x) { return x.constant() != nullptr; });
  if (!shrinks || all_constant) return {};
  return expand(operation.op <= MapOp::bit_cast ? cast(arguments[0], operation.dtype, operation.op)
                                                : elementwise(operation.op, {arguments.begin(), arguments.end()}),
                result.shape());
}

} // namespace

bool simplify_maps(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(simplify)); }

} // namespace ingot::translator
