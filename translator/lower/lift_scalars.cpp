// Turns the literals that came from a model's weights back into operands, so that a weight file holds them. It runs
// after the patterns, which look for literals.
#include "ir/lineage.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// Offsets and factors are trained. Thresholds, exponents and fillers are part of the architecture.
bool is_trainable(const MapStep& literal, MapOp use) {
  return literal.op == MapOp::literal && literal.operand != 0 && is_float(literal.dtype) && use >= MapOp::add &&
         use <= MapOp::div;
}

Value lift(Value result) {
  const auto* map = result.from<Map>();
  if (map == nullptr) return {};
  MapProgram program = map->program;
  Values inputs = result.node->inputs;
  for (const MapStep& step : map->program) {
    for (const size_t argument : step.arguments) {
      MapStep& literal = program[argument];
      if (!is_trainable(literal, step.op)) continue;
      inputs.push_back(add_constant(result.graph(), literal.literal.reshaped(Ints(result.rank(), 1)), literal.operand));
      literal = {.op = MapOp::operand, .dtype = literal.dtype, .operand = inputs.size() - 1};
    }
  }
  return inputs == result.node->inputs ? Value{} : result.graph().add(Map(std::move(program)), inputs)[0];
}

} // namespace

bool lift_scalars(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(lift)); }

} // namespace ingot::translator
