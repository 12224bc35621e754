#include <algorithm>
#include <cmath>
#include <numbers>

#include "ir/builder.hpp"
#include "ir/lineage.hpp"
#include "ir/size_folding.hpp"
#include "ops/elementwise/complex.hpp"

namespace ingot::translator {
namespace {

bool accepts(MapOp op, DType dtype) {
  const bool is_real = dtype == DType::f32 || dtype == DType::f64;
  const bool is_whole = is_integer(dtype) && bit_size(dtype) >= 8;
  if (op == MapOp::select) return true;
  if (op == MapOp::equal) return is_real || is_whole || dtype == DType::boolean || dtype == DType::string;
  if (op == MapOp::logical_not || (op >= MapOp::logical_and && op <= MapOp::logical_xor))
    return dtype == DType::boolean;
  if (op == MapOp::bit_not || (op >= MapOp::bit_and && op <= MapOp::shift_right)) return is_whole;
  if (op == MapOp::is_nan || (op >= MapOp::floor && op <= MapOp::atanh)) return is_real;
  return is_real || is_whole;
}

bool gives_bool(MapOp op) { return op == MapOp::is_nan || (op >= MapOp::equal && op <= MapOp::less_equal); }

/// A broadcast operand keeps its axes of one element; the other axes take the result's spelling.
Value align(Value x, const Shape& shape) {
  x = with_rank(x, std::ssize(shape));
  Shape aligned = shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) aligned[axis] = 1;
  }
  return expand(x, aligned);
}

Value add_map(MapOp op, DType dtype, const Values& operands) {
  std::vector<Shape> shapes;
  for (const Value operand : operands) shapes.push_back(operand.shape());
  const Shape shape = broadcast_shapes(shapes);
  if (const Value folded = fold_sizes(op, dtype, operands, shape)) return folded;

  const bool all_constant =
      std::all_of(operands.begin(), operands.end(), [](Value x) { return x.constant() != nullptr; });
  MapProgram program;
  MapStep result{op, dtype};
  Values inputs;
  for (const Value operand : operands) {
    const Tensor* tensor = operand.constant();
    result.arguments.push_back(program.size());
    const Value aligned = align(operand, shape);
    if (!all_constant && tensor != nullptr && tensor->count() == 1 && !is_complex(operand.dtype())) {
      program.push_back({.op = MapOp::literal,
                         .dtype = operand.dtype(),
                         .operand = lineage_of(operand),
                         .literal = tensor->reshaped({})});
      continue;
    }
    const auto position = static_cast<size_t>(std::find(inputs.begin(), inputs.end(), aligned) - inputs.begin());
    if (position == inputs.size()) inputs.push_back(aligned);
    program.push_back({.op = MapOp::operand, .dtype = operand.dtype(), .operand = position});
  }
  program.push_back(std::move(result));
  return operands[0].graph().add(Map(std::move(program)), inputs)[0];
}

/// Converts the two numbers that a mask chooses between, in place of every result.
Value cast_choice(Value x, DType to, MapOp op) {
  const auto* map = x.from<Map>();
  if (map == nullptr || map->program.size() != 4 || map->program[3].op != MapOp::select) return {};
  const MapProgram& steps = map->program;
  const bool chooses = steps[0].op == MapOp::operand && steps[1].op == MapOp::literal && steps[2].op == MapOp::literal;
  if (!chooses || steps[3].arguments != std::vector<size_t>{0, 1, 2}) return {};
  const auto converted = [&](size_t step) { return cast(x.graph().add_constant(steps[step].literal), to, op); };
  return where(x.operand(0), converted(1), converted(2));
}

} // namespace

Value elementwise(MapOp op, const std::vector<Operand>& operands) {
  const auto first_typed = operands.begin() + (op == MapOp::select ? 1 : 0);
  const auto is_tensor = [](const Operand& operand) { return static_cast<bool>(operand.value); };
  const auto model = std::find_if(first_typed, operands.end(), is_tensor);
  if (model == operands.end()) throw std::logic_error("an elementwise operation has no tensor to take its type from");
  const DType dtype = model->value.dtype();
  if (!accepts(op, dtype)) fail("{} is not defined for {}", to_string(op), to_string(dtype));

  Values values;
  for (const Operand& operand : operands) {
    const DType expected = op == MapOp::select && values.empty() ? DType::boolean : dtype;
    values.push_back(operand.value ? operand.value : scalar(model->value.graph(), operand.number, dtype));
    if (values.back().dtype() != expected) {
      fail("an operand of {} is {} where {} is needed", to_string(op), to_string(values.back().dtype()),
           to_string(expected));
    }
  }
  return add_map(op, gives_bool(op) ? DType::boolean : dtype, values);
}

Value cast(Value x, DType to, MapOp op) {
  if (x.dtype() == to) return x;
  const auto is_number = [](DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::boolean; };
  const bool possible =
      op == MapOp::bit_cast ? bit_size(x.dtype()) == bit_size(to) : is_number(x.dtype()) && is_number(to);
  if (!possible) fail("cannot convert {} to {}", to_string(x.dtype()), to_string(to));
  if (const Value choice = cast_choice(x, to, op)) return choice;
  return add_map(op, to, {x});
}

Value operator-(Value x) { return elementwise(MapOp::neg, {x}); }
Value operator+(Operand a, Operand b) { return elementwise(MapOp::add, {a, b}); }
Value operator-(Operand a, Operand b) { return elementwise(MapOp::sub, {a, b}); }
Value operator*(Operand a, Operand b) { return elementwise(MapOp::mul, {a, b}); }
Value operator/(Operand a, Operand b) { return elementwise(MapOp::div, {a, b}); }
Value operator<(Operand a, Operand b) { return elementwise(MapOp::less, {a, b}); }
Value operator<=(Operand a, Operand b) { return elementwise(MapOp::less_equal, {a, b}); }
Value operator>(Operand a, Operand b) { return b < a; }
Value operator>=(Operand a, Operand b) { return b <= a; }
Value equal(Operand a, Operand b) { return elementwise(MapOp::equal, {a, b}); }
Value logical_not(Value x) { return elementwise(MapOp::logical_not, {x}); }
Value logical_and(Value a, Value b) { return elementwise(MapOp::logical_and, {a, b}); }
Value logical_or(Value a, Value b) { return elementwise(MapOp::logical_or, {a, b}); }
Value minimum(Operand a, Operand b) { return elementwise(MapOp::min, {a, b}); }
Value maximum(Operand a, Operand b) { return elementwise(MapOp::max, {a, b}); }
Value clamp(Value x, Operand lowest, Operand highest) { return minimum(maximum(x, lowest), highest); }
Value where(Value condition, Operand if_true, Operand if_false) {
  return elementwise(MapOp::select, {condition, if_true, if_false});
}
Value abs(Value x) { return elementwise(MapOp::abs, {x}); }
Value floor(Value x) { return elementwise(MapOp::floor, {x}); }
Value round(Value x) { return elementwise(MapOp::round, {x}); }
Value sqrt(Value x) { return elementwise(MapOp::sqrt, {x}); }
Value exp(Value x) { return elementwise(MapOp::exp, {x}); }
Value log(Value x) { return elementwise(MapOp::log, {x}); }
Value tanh(Value x) { return elementwise(MapOp::tanh, {x}); }
Value sigmoid(Value x) { return elementwise(MapOp::sigmoid, {x}); }
Value erf(Value x) { return elementwise(MapOp::erf, {x}); }
Value relu(Value x) { return maximum(x, 0); }

Value pow(Value base, Operand exponent) {
  const Tensor* known = exponent.value ? exponent.value.constant() : nullptr;
  if (!exponent.value || (known != nullptr && known->count() == 1)) {
    const Value x = known != nullptr ? with_rank(base, known->rank()) : base;
    const double power = known != nullptr ? known->real(0) : exponent.number;
    if (power == 1) return x;
    if (power == 2) return x * x;
    if (power == 3) return x * x * x;
    if (power == 0.5 && is_float(x.dtype())) {
      // Unlike the root, the power is positive at -infinity and at -0.
      return where(equal(x, -HUGE_VAL), HUGE_VAL, abs(sqrt(x)));
    }
    if (power == -1 && is_float(x.dtype())) return 1 / x;
  }
  return elementwise(MapOp::pow, {base, exponent});
}

Value gelu(Value x) { return x * 0.5 * (erf(x * (1 / std::numbers::sqrt2)) + 1); }

Value gelu_tanh(Value x) {
  constexpr double root_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (tanh((x + x * x * x * 0.044715) * root_two_over_pi) + 1);
}

} // namespace ingot::translator
