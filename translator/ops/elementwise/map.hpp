// Elementwise work: a short program that runs once for each element.
#pragma once

#include "ir/primitive.hpp"

namespace ingot::translator {

// clang-format off
enum class MapOp : uint8_t {
  operand, literal,
  // One argument. `cast` converts to the step's type and saturates float8; `bit_cast` keeps the bits.
  cast, cast_unsaturated, bit_cast,
  neg, abs, sign, floor, ceil, round, sqrt, exp, expm1, log, tanh, sigmoid, softplus, erf,
  sin, cos, tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh,
  logical_not, bit_not, is_nan,
  // Two arguments of one type. Integers wrap, and their `div` truncates. `mod` takes the divisor's
  // sign and `fmod` the dividend's. `min` and `max` pass a NaN on. `round` above goes to even.
  add, sub, mul, div, mod, fmod, pow, min, max,
  bit_and, bit_or, bit_xor, shift_left, shift_right, logical_and, logical_or, logical_xor,
  equal, less, less_equal,
  // (condition, if true, if false)
  select,
};
// clang-format on

std::string_view to_string(MapOp op);

struct MapStep {
  MapOp op;
  DType dtype;
  std::vector<size_t> arguments{}; ///< Earlier steps.
  size_t operand = 0;              ///< For MapOp::operand: which one. For MapOp::literal: its lineage.
  Tensor literal{};                ///< For MapOp::literal: one element.
};

/// The last step is the result.
using MapProgram = std::vector<MapStep>;

/// "max(add(x0, x1), 0)", with a step that is used twice given a name.
std::string to_string(const MapProgram& program);

/// Runs a program on operands that broadcast to `result`, which has their rank.
void run_program(const MapProgram& program, const std::vector<Tensor>& operands, Tensor& result);

/// There is at least one operand. All have the result's rank, and each extent is the result's or 1.
struct Map final : Primitive {
  MapProgram program;

  explicit Map(MapProgram steps) : program(std::move(steps)) {}
  std::string_view name() const override { return "map"; }
  std::string attributes() const override { return to_string(program); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override {
    run_program(program, evaluation.inputs, evaluation.outputs[0]);
  }
  PrimitivePtr permuted(const Ints& /*order*/) const override { return std::make_shared<Map>(program); }
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t /*index*/) const override { return true; }
};

} // namespace ingot::translator
