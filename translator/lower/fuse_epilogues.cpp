// Hands a map to the kernel that produces its operand, which applies it to results that are still in registers.
#include "ops/elementwise/epilogue.hpp"
#include "ops/elementwise/map_program.hpp"
#include "passes/fusion.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// A kernel holds several copies of its epilogue.
constexpr int64_t highest_cost = 100;

bool takes_epilogue(Value x) {
  const auto* primitive = x.from<WithEpilogue>();
  return primitive != nullptr && x.node->types.size() == 1 && primitive->takes_epilogue(*x.node);
}

Value as_epilogue_of(Value result, size_t operand) {
  const std::optional<HoistedMap> hoisted = hoist(result, operand, takes_epilogue);
  if (!hoisted) return {};
  const Node& kernel = *hoisted->producer.node;
  const auto& primitive = *kernel.as<WithEpilogue>();
  const auto first_operand = kernel.inputs.begin() + static_cast<int64_t>(primitive.own_inputs(kernel.inputs.size()));

  FusedProgram earlier{primitive.epilogue.program, {Value{}}};
  if (earlier.program.empty()) earlier.program.push_back({MapOp::operand, DType::f32});
  earlier.operands.insert(earlier.operands.end(), first_operand, kernel.inputs.end());
  FusedProgram fused = fuse(earlier, {result.from<Map>()->program, hoisted->operands}, operand);
  if (!is_manageable(fused) || !runs_on_vectors(fused.program) || cost_of(fused.program) > highest_cost) return {};

  Values inputs(kernel.inputs.begin(), first_operand);
  for (size_t i = 1; i < fused.operands.size(); ++i) {
    if (!primitive.accepts_operand(kernel, Layout::dense(fused.operands[i].shape()))) return {};
    inputs.push_back(fused.operands[i]);
  }
  const std::shared_ptr<WithEpilogue> extended = primitive.clone();
  extended->epilogue.program = std::move(fused.program);
  return hoisted->restore(result.graph().add(PrimitivePtr(extended), inputs)[0]);
}

Value fuse_into_producer(Value result) {
  if (result.from<Map>() == nullptr || result.dtype() != DType::f32) return {};
  // The kernel moves to the map's position. The last operand tends to be the latest, and so moves least.
  for (size_t operand = result.node->inputs.size(); operand-- > 0;) {
    if (const Value fused = as_epilogue_of(result, operand)) return fused;
  }
  return {};
}

} // namespace

bool fuse_epilogues(Graph& graph, const Options& /*options*/) {
  return rewrite_repeatedly(graph, value_rule(fuse_into_producer));
}

} // namespace ingot::translator
