// Keeps maps from working on repetitions, and drops those that change nothing.
#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/lineage.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/indexing/view.hpp"
#include "ops/reduction/softmax.hpp"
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

using Nodes = std::unordered_set<const Node*>;

/// Whether a map gives the same for -0 as for 0.
bool ignores_zero_signs(const MapProgram& program) {
  const MapStep& last = program.back();
  const auto is_nonzero = [&](size_t step) {
    return program[step].op == MapOp::literal && is_float(program[step].dtype) && program[step].literal.real(0) != 0;
  };
  switch (last.op) {
  case MapOp::add:
  case MapOp::sub: return std::ranges::any_of(last.arguments, is_nonzero);
  case MapOp::abs:
  case MapOp::exp:
  case MapOp::log:
  case MapOp::sigmoid:
  case MapOp::softplus:
  case MapOp::cos: return true;
  default: return !is_float(last.dtype);
  }
}

/// Finds the nodes whose -0 could become more than a zero: a divisor's makes an infinity negative.
void find_signed_zeros(const Graph& graph, Nodes& found) {
  // A body's results are not followed further.
  for (const Value output : graph.parent() != nullptr ? graph.outputs() : Values{}) found.insert(output.node);
  for (const auto& node : graph.nodes() | std::views::reverse) {
    const std::vector<Graph*> bodies = node->primitive->bodies();
    for (const Graph* body : bodies) find_signed_zeros(*body, found);
    bool shows = found.contains(node.get()) || !bodies.empty();
    if (const auto* map = node->as<Map>()) {
      const MapProgram& program = map->program;
      const MapStep& last = program.back();
      if (last.op == MapOp::div && program[last.arguments[1]].op == MapOp::operand)
        found.insert(node->inputs[program[last.arguments[1]].operand].node);
      shows = last.op == MapOp::pow || last.op == MapOp::bit_cast || (shows && !ignores_zero_signs(program));
    } else if (node->as<Conv>() != nullptr || node->as<MatMul>() != nullptr || node->as<Softmax>() != nullptr) {
      shows = false;
    }
    for (const Value input : shows ? node->inputs : Values{}) found.insert(input.node);
  }
}

/// The argument that an operation merely passes on, but for the sign of a zero.
Value passed_on(MapOp op, const Values& x) {
  if (op == MapOp::select) return is_number(x[0], 1) ? x[1] : is_number(x[0], 0) ? x[2] : Value{};
  const bool multiplies = op == MapOp::mul || op == MapOp::logical_and;
  const bool adds = op == MapOp::add || op == MapOp::logical_or;
  if (!multiplies && !adds && op != MapOp::sub && op != MapOp::div) return {};
  const double neutral = multiplies || op == MapOp::div ? 1 : 0;
  if (is_number(x[1], neutral)) return x[0];
  return (multiplies || adds) && is_number(x[0], neutral) ? x[1] : Value{};
}

Value simplify(Value result, const Nodes& signed_zeros) {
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
  const bool may_clear_sign = is_float(operation.dtype) && (operation.op == MapOp::add || operation.op == MapOp::sub);
  if (const Value same = passed_on(operation.op, arguments);
      same && !(may_clear_sign && signed_zeros.contains(result.node)))
    return expand(same, result.shape());

  // Constants alone would be computed now, even a division by zero that no run reaches.
  const bool all_constant =
      std::all_of(arguments.begin(), arguments.end(), [](Value x) { return x.constant() != nullptr; });
  if (!shrinks || all_constant) return {};
  return expand(operation.op <= MapOp::bit_cast ? cast(arguments[0], operation.dtype, operation.op)
                                                : elementwise(operation.op, {arguments.begin(), arguments.end()}),
                result.shape());
}

} // namespace

bool simplify_maps(Graph& graph, const Options& /*options*/) {
  Nodes signed_zeros;
  find_signed_zeros(graph, signed_zeros);
  return rewrite(graph, value_rule([&](Value result) { return simplify(result, signed_zeros); }));
}

} // namespace ingot::translator
