#include "ops/elementwise/map_program.hpp"

#include <algorithm>

namespace ingot::translator {
namespace {

bool same_step(const MapStep& a, const MapStep& b) {
  return a.op == b.op && a.dtype == b.dtype && a.arguments == b.arguments && a.operand == b.operand &&
         (a.op != MapOp::literal || a.literal == b.literal);
}

size_t trace(Value x, ProgramBuilder& builder) {
  if (const Tensor* tensor = x.constant()) {
    return builder.add({.op = MapOp::literal, .dtype = x.dtype(), .literal = *tensor});
  }
  const auto* map = x.from<Map>();
  if (map == nullptr) return builder.operand(0, x.dtype());
  std::vector<size_t> operands;
  for (const Value input : x.node->inputs) operands.push_back(trace(input, builder));
  return builder.call(map->program, operands);
}

bool lives_in_vectors(DType dtype) { return dtype == DType::f32 || dtype == DType::boolean; }

bool has_vector_load(DType dtype) {
  return is_half(dtype) || dtype == DType::f64 || (is_integer(dtype) && bit_size(dtype) >= 8);
}

bool has_vector_store(DType dtype) {
  return is_half(dtype) || dtype == DType::i32 || (is_integer(dtype) && bit_size(dtype) >= 8 && bit_size(dtype) <= 16);
}

} // namespace

size_t ProgramBuilder::add(MapStep step) {
  const auto known = std::find_if(steps_.begin(), steps_.end(), [&](const MapStep& s) { return same_step(s, step); });
  if (known != steps_.end()) return known - steps_.begin();
  steps_.push_back(std::move(step));
  return steps_.size() - 1;
}

size_t ProgramBuilder::call(const MapProgram& program, const std::vector<size_t>& operands) {
  std::vector<size_t> positions;
  for (MapStep step : program) {
    for (size_t& argument : step.arguments) argument = positions[argument];
    positions.push_back(step.op == MapOp::operand ? operands.at(step.operand) : add(std::move(step)));
  }
  return positions.back();
}

MapProgram ProgramBuilder::finish(size_t result) const {
  std::vector<bool> needed(result + 1);
  needed[result] = true;
  for (size_t i = result + 1; i-- > 0;) {
    if (!needed[i]) continue;
    for (const size_t argument : steps_[i].arguments) needed[argument] = true;
  }
  MapProgram program;
  std::vector<size_t> positions(result + 1);
  for (size_t i = 0; i <= result; ++i) {
    if (!needed[i]) continue;
    positions[i] = program.size();
    for (size_t& argument : program.emplace_back(steps_[i]).arguments) argument = positions[argument];
  }
  return program;
}

MapProgram trace_program(const std::function<Value(Value)>& function) {
  Graph graph;
  ProgramBuilder builder;
  return builder.finish(trace(function(graph.add_input({DType::f32, {}})), builder));
}

bool runs_on_vectors(const MapProgram& program) {
  bool has_floats = false;
  for (const MapStep& step : program) {
    has_floats = has_floats || step.dtype == DType::f32;
    if (step.op == MapOp::bit_cast || step.op == MapOp::cast_unsaturated) return false;
    for (const size_t argument : step.arguments) {
      if (!lives_in_vectors(program[argument].dtype) && (step.op != MapOp::cast || step.dtype != DType::f32))
        return false;
    }
    const bool is_load = step.op == MapOp::operand && has_vector_load(step.dtype) && &step != &program.back();
    const bool is_store = step.op == MapOp::cast && has_vector_store(step.dtype) && &step == &program.back();
    if (!lives_in_vectors(step.dtype) && !is_load && !is_store) return false;
  }
  return has_floats;
}

bool can_fail(const MapProgram& program) {
  return std::any_of(program.begin(), program.end(), [&](const MapStep& step) {
    if (step.op < MapOp::div || step.op > MapOp::fmod || !is_integer(step.dtype)) return false;
    const MapStep& divisor = program[step.arguments[1]];
    return divisor.op != MapOp::literal || divisor.literal.integer(0) == 0;
  });
}

int64_t cost_of(const MapProgram& program) {
  int64_t cost = 0;
  for (const MapStep& step : program) {
    if (step.op == MapOp::operand || step.op == MapOp::literal) continue;
    if ((step.op >= MapOp::tan && step.op <= MapOp::atanh) || (step.op >= MapOp::mod && step.op <= MapOp::pow)) {
      cost += 200;
    } else if (step.op >= MapOp::exp && step.op <= MapOp::cos) {
      cost += 16;
    } else {
      cost += step.op == MapOp::div || step.op == MapOp::sqrt ? 4 : 1;
    }
  }
  return cost;
}

} // namespace ingot::translator
