// Putting elementwise programs together, and what can be said about them.
#pragma once

#include "ir/graph.hpp"
#include "ops/elementwise/map.hpp"

namespace ingot::translator {

/// Collects steps, each only once. Steps are known by their position.
class ProgramBuilder {
public:
  size_t add(MapStep step);
  size_t operand(size_t position, DType dtype) {
    return add({.op = MapOp::operand, .dtype = dtype, .operand = position});
  }
  /// Adds the steps of `program` with the steps `operands` in the place of its own, and gives its result.
  size_t call(const MapProgram& program, const std::vector<size_t>& operands);
  /// The steps that `result` needs.
  MapProgram finish(size_t result) const;

private:
  MapProgram steps_;
};

/// A function of one float32, written with the builder's elementwise operations, as a program.
MapProgram trace_program(const std::function<Value(Value)>& function);

/// Whether all its work can be done in vectors of floats, with conversions only at the loads and the store.
bool runs_on_vectors(const MapProgram& program);
/// Whether it may divide an integer by zero.
bool can_fail(const MapProgram& program);
/// Roughly the number of instructions for one element or vector.
int64_t cost_of(const MapProgram& program);

} // namespace ingot::translator
