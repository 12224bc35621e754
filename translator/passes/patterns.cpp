#include "passes/patterns.hpp"

#include <cmath>

#include "ir/lineage.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {

std::optional<std::vector<Operand>> match(const Operand& x, MapOp op) {
  const Map* map = x.value ? x.value.from<Map>() : nullptr;
  if (map == nullptr || map->program.back().op != op) return std::nullopt;
  std::vector<Operand> arguments;
  for (const size_t position : map->program.back().arguments) {
    const MapStep& step = map->program[position];
    if (step.op == MapOp::operand) {
      arguments.emplace_back(x.value.operand(step.operand));
    } else if (step.op == MapOp::literal && step.dtype == DType::f32) {
      arguments.emplace_back(step.literal.real(0));
    } else {
      return std::nullopt;
    }
  }
  return arguments;
}

std::vector<std::pair<Operand, Operand>> match_either_way(const Operand& x, MapOp op) {
  const auto arguments = match(x, op);
  if (!arguments) return {};
  return {{arguments->front(), arguments->back()}, {arguments->back(), arguments->front()}};
}

std::optional<double> undo(Value& x, MapOp op) {
  const auto* map = x.from<Map>();
  if (map == nullptr || x.node->inputs.size() != 1) return std::nullopt;
  const MapProgram& program = map->program;
  const std::vector<size_t>& arguments = program.back().arguments;
  if (program.back().op != op || program.size() != arguments.size() + 1 || program[arguments[0]].op != MapOp::operand)
    return std::nullopt;
  if (arguments.size() > 1 && program[arguments[1]].op != MapOp::literal) return std::nullopt;
  x = x.operand(0);
  return arguments.size() > 1 ? program[arguments[1]].literal.real(0) : 0;
}

std::optional<double> uniform_number(const Operand& x) {
  if (!x.value) return x.number;
  if (x.value.from<ViewPrimitive>() != nullptr) return uniform_number(x.value.operand(0));
  const Tensor* tensor = x.value.constant();
  if (tensor == nullptr || lineage_of(x.value) != 0 || !is_float(tensor->dtype()) || !tensor->is_uniform())
    return std::nullopt;
  return tensor->real(0);
}

Value without_reshape(Value x) {
  while (x && x.from<Reshape>() != nullptr) x = x.operand(0);
  return x;
}

bool is_rearranged(Value x) { return x.from<Reshape>() != nullptr || x.from<Transpose>() != nullptr; }

Value reshape_broadcast(Value operand, const Shape& from, const Shape& to) {
  if (operand.shape() == from) return reshape(operand, to);
  const std::optional<Layout> layout = Layout::dense(operand.shape()).expanded(from).reshaped(to);
  if (!layout) return {};
  Shape narrowed = to;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (layout->strides[axis] == 0) narrowed[axis] = 1;
  }
  return element_count(narrowed) == element_count(operand.shape()) ? reshape(operand, narrowed) : Value{};
}

Scaled without_scale(Value x) {
  const auto is_plain = [](const Operand& number) { return !number.value && std::isnormal(number.number); };
  Scaled result{x};
  for (bool stripped = true; stripped;) {
    stripped = false;
    const auto quotient = match(result.value, MapOp::div);
    if (quotient && is_plain(quotient->back())) {
      result = {quotient->front().value, result.factor / quotient->back().number};
      stripped = true;
    }
    for (const auto& [rest, factor] : match_either_way(result.value, MapOp::mul)) {
      if (!is_plain(factor)) continue;
      result = {rest.value, result.factor * factor.number};
      stripped = true;
    }
  }
  return result;
}

} // namespace ingot::translator
