#include "passes/fusion.hpp"

#include <algorithm>

#include "ops/elementwise/map_program.hpp"
#include "ops/indexing/view.hpp"
#include "passes/patterns.hpp"

namespace ingot::translator {
namespace {

Value before_transpose(Value operand, const Ints& order) {
  const Ints back = inverse(order);
  const Value moved = transpose(operand, back);
  const bool is_free = moved.from<Transpose>() == nullptr || Layout::dense(operand.shape()).transposed(back).is_dense();
  return is_free ? moved : Value{};
}

} // namespace

Value HoistedMap::restore(Value result) const {
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    const auto* transposition = dynamic_cast<const Transpose*>(view->get());
    result = transposition != nullptr ? transpose(result, transposition->order)
                                      : reshape(result, static_cast<const Reshape&>(**view).shape);
  }
  return result;
}

std::optional<HoistedMap> hoist(Value map, size_t operand, const std::function<bool(Value)>& is_wanted_producer) {
  HoistedMap hoisted{map.operand(operand), map.node->inputs, {}};
  const auto reads = std::count(hoisted.operands.begin(), hoisted.operands.end(), hoisted.producer);
  if (hoisted.producer.shape() != map.shape() || hoisted.producer.uses() != reads) return std::nullopt;
  Values views;
  while (is_rearranged(hoisted.producer)) {
    views.push_back(hoisted.producer);
    hoisted.producer = hoisted.producer.operand(0);
    if (hoisted.producer.uses() != 1) return std::nullopt;
  }
  if (!is_wanted_producer(hoisted.producer)) return std::nullopt;

  for (const Value view : views) {
    const auto* transposition = view.from<Transpose>();
    for (Value& each : hoisted.operands) {
      if (each == view) {
        each = view.operand(0);
      } else {
        each = transposition != nullptr ? before_transpose(each, transposition->order)
                                        : reshape_broadcast(each, view.shape(), view.operand(0).shape());
      }
      if (!each) return std::nullopt;
    }
    hoisted.views.push_back(view.node->primitive);
  }
  return hoisted;
}

FusedProgram fuse(const FusedProgram& first, const FusedProgram& second, size_t joint) {
  FusedProgram fused;
  ProgramBuilder builder;
  const auto step_for = [&](Value operand) {
    const size_t position = std::find(fused.operands.begin(), fused.operands.end(), operand) - fused.operands.begin();
    if (position == fused.operands.size()) fused.operands.push_back(operand);
    return builder.operand(position, operand ? operand.dtype() : DType::f32);
  };
  std::vector<size_t> steps;
  for (const Value operand : first.operands) steps.push_back(step_for(operand));
  const size_t handed_on = builder.call(first.program, steps);
  steps.clear();
  for (const Value operand : second.operands)
    steps.push_back(operand == second.operands[joint] ? handed_on : step_for(operand));
  fused.program = builder.finish(builder.call(second.program, steps));
  return fused;
}

bool is_manageable(const FusedProgram& fused) { return fused.program.size() <= 80 && fused.operands.size() <= 10; }

} // namespace ingot::translator
