// Joins a map with those that only it reads, so that their results never reach memory.
#include "ops/elementwise/map_program.hpp"
#include "passes/fusion.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// Up to here, a pass over memory costs more than any waste in the arithmetic.
constexpr int64_t few_elements = 16;

bool is_map(Value x) { return x.from<Map>() != nullptr; }

/// Work that leaves the vectors to join a scalar program gets many times slower.
bool would_slow_down(const MapProgram& part, const MapProgram& whole) {
  return runs_on_vectors(part) && !runs_on_vectors(whole) && cost_of(part) > 1;
}

Value fused_with(Value result, size_t operand) {
  const bool is_tiny = element_count(result.shape()).upper() <= few_elements;
  const Value source = result.operand(operand);
  // A producer that is broadcast would be computed again for each repetition.
  const auto hoisted = is_tiny && is_map(source) && source.uses() == 1 ? HoistedMap{source, result.node->inputs, {}}
                                                                       : hoist(result, operand, is_map);
  if (!hoisted) return {};
  const MapProgram& first = hoisted->producer.from<Map>()->program;
  const MapProgram& second = result.from<Map>()->program;
  FusedProgram fused = fuse({first, hoisted->producer.node->inputs}, {second, hoisted->operands}, operand);
  if (!is_manageable(fused)) return {};
  if (!is_tiny && (would_slow_down(first, fused.program) || would_slow_down(second, fused.program))) return {};
  return hoisted->restore(result.graph().add(Map(std::move(fused.program)), fused.operands)[0]);
}

Value fuse_producer(Value result) {
  for (size_t operand = 0; is_map(result) && operand < result.node->inputs.size(); ++operand) {
    if (const Value fused = fused_with(result, operand)) return fused;
  }
  return {};
}

} // namespace

bool fuse_maps(Graph& graph, const Options& /*options*/) {
  return rewrite_repeatedly(graph, value_rule(fuse_producer));
}

} // namespace ingot::translator
