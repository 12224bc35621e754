#include "ir/size_folding.hpp"

#include <algorithm>
#include <cmath>

#include "ir/builder.hpp"
#include "ir/evaluator.hpp"
#include "ops/sizes.hpp"

namespace ingot::translator {
namespace {

constexpr int64_t most_elements = 256;

bool is_small(const Shape& shape) { return is_fixed(shape) && element_count(shape).value() <= most_elements; }

bool any_symbolic(const Values& values) {
  return std::any_of(values.begin(), values.end(), [](Value value) { return value.from<Sizes>() != nullptr; });
}

/// 1 if a < b, else 0.
Dim is_less(const Dim& a, const Dim& b) { return min(max(b - a, 0), 1); }

bool fits(const Dim& size, DType dtype) {
  // float32 holds whole numbers exactly up to 2^24.
  constexpr int64_t exact_floats = 1 << 24;
  if (dtype == DType::f32 || dtype == DType::f64) return size.lower() >= -exact_floats && size.upper() <= exact_floats;
  return is_integer(dtype) && size.lower() >= lowest_integer(dtype) && size.upper() <= highest_integer(dtype);
}

std::optional<Dim> divide(MapOp op, DType dtype, const Dim& a, const Dim& b) {
  if (b.lower() <= 0 || (a.lower() < 0 && op != MapOp::mod)) return std::nullopt;
  Dim quotient = floor_div(a, b);
  if (op != MapOp::div) return a - quotient * b;
  if (is_float(dtype) && quotient * b != a) return std::nullopt;
  return quotient;
}

std::optional<Dim> apply(MapOp op, DType dtype, const std::vector<Dim>& x) {
  switch (op) {
  case MapOp::cast: return dtype == DType::boolean ? is_less(0, x[0]) + is_less(x[0], 0) : x[0];
  case MapOp::floor:
  case MapOp::ceil:
  case MapOp::round: return x[0];
  case MapOp::neg: return -x[0];
  case MapOp::abs: return max(x[0], -x[0]);
  case MapOp::add: return x[0] + x[1];
  case MapOp::sub: return x[0] - x[1];
  case MapOp::mul:
  case MapOp::logical_and: return x[0] * x[1];
  case MapOp::div:
  case MapOp::mod:
  case MapOp::fmod: return divide(op, dtype, x[0], x[1]);
  case MapOp::min: return min(x[0], x[1]);
  case MapOp::max:
  case MapOp::logical_or: return max(x[0], x[1]);
  case MapOp::logical_not: return 1 - x[0];
  case MapOp::less: return is_less(x[0], x[1]);
  case MapOp::less_equal: return 1 - is_less(x[1], x[0]);
  case MapOp::equal: return 1 - is_less(x[0], x[1]) - is_less(x[1], x[0]);
  case MapOp::select: return x[0] * x[1] + (1 - x[0]) * x[2];
  default: return std::nullopt;
  }
}

/// Rounds `size * 2^-k * whole` or `size / whole`, which exporters compute in float for resizing and padding.
Value fold_rounded_ratio(MapOp op, DType dtype, Value x) {
  const auto* map = x.from<Map>();
  const bool rounds = op == MapOp::floor || op == MapOp::ceil || (op == MapOp::cast && is_integer(dtype));
  if (!rounds || map == nullptr || map->program.size() != 3 || !is_float(x.dtype())) return {};
  const MapProgram& program = map->program;
  if (program[0].op != MapOp::operand || program[1].op != MapOp::literal) return {};
  std::optional<std::vector<Dim>> sizes = known_sizes(x.operand(0));
  if (!sizes) return {};

  constexpr double binary_fraction = 1024;
  const double literal = program[1].literal.real(0);
  const bool multiplies = program[2].op == MapOp::mul;
  const double whole = multiplies ? literal * binary_fraction : literal;
  if ((!multiplies && program[2].op != MapOp::div) || whole < 1 || whole > 1e6 || whole != std::floor(whole)) return {};
  for (Dim& size : *sizes) {
    const Dim numerator = multiplies ? size * static_cast<int64_t>(whole) : size;
    const auto denominator = static_cast<int64_t>(multiplies ? binary_fraction : whole);
    size = op == MapOp::ceil ? ceil_div(numerator, denominator) : floor_div(numerator, denominator);
    if (size.lower() < 0 || !fits(size, dtype)) return {};
  }
  return x.graph().add(Sizes(dtype, fixed_sizes(x.shape()), *sizes), {})[0];
}

} // namespace

std::optional<std::vector<Dim>> known_sizes(Value x) {
  if (const auto* sizes = x.from<Sizes>()) return sizes->elements;
  const Tensor* tensor = x.constant();
  if (tensor == nullptr || (!is_integer(x.dtype()) && !is_float(x.dtype()) && x.dtype() != DType::boolean))
    return std::nullopt;
  for (int64_t i = 0; is_float(x.dtype()) && i < tensor->count(); ++i) {
    if (tensor->real(i) != static_cast<double>(tensor->integer(i))) return std::nullopt;
  }
  return to_shape(tensor->integers());
}

Value add_movement(PrimitivePtr primitive, const Values& inputs, size_t data_count) {
  Graph& graph = inputs[0].graph();
  const Value moved = graph.add(primitive, inputs)[0];
  if (!any_symbolic(inputs) || !is_small(moved.shape()) || !primitive->can_fold()) return moved;

  // Moves the positions of the sizes in place of the sizes.
  std::vector<Dim> pool;
  std::vector<Tensor> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto sizes = is_small(inputs[i].shape()) ? known_sizes(inputs[i]) : std::nullopt;
    if (!sizes || (i >= data_count && !is_fixed(*sizes))) return moved;
    const Ints positions = axis_range(std::ssize(pool), std::ssize(pool) + std::ssize(*sizes));
    operands.push_back(
        Tensor::of_integers(i < data_count ? positions : fixed_sizes(*sizes)).reshaped(fixed_sizes(inputs[i].shape())));
    pool.insert(pool.end(), sizes->begin(), sizes->end());
  }
  Bindings none;
  const Tensor positions = evaluate(*primitive, operands, {{DType::i64, moved.shape()}}, none)[0];
  return graph.add(Sizes(moved.dtype(), positions.sizes(), permute(pool, positions.integers())), {})[0];
}

Value fold_sizes(MapOp op, DType dtype, const Values& operands, const Shape& shape) {
  if (!is_small(shape)) return {};
  if (!any_symbolic(operands)) return fold_rounded_ratio(op, dtype, operands[0]);

  std::vector<std::vector<Dim>> columns;
  for (const Value operand : operands) {
    const auto sizes = known_sizes(expand(operand, shape));
    // Sentinels such as INT64_MAX would overflow the algebra; only a bound or a constant choice survives them.
    const auto is_moderate = [](const Dim& size) {
      return size.lower() > INT32_MIN * 4LL && size.upper() < INT32_MAX * 4LL;
    };
    const bool only_compares = op == MapOp::min || op == MapOp::max || op == MapOp::cast;
    if (!sizes || (!only_compares && !std::all_of(sizes->begin(), sizes->end(), is_moderate))) return {};
    columns.push_back(*sizes);
  }
  std::vector<Dim> elements;
  for (size_t i = 0; i < columns[0].size(); ++i) {
    std::vector<Dim> arguments;
    for (const auto& column : columns) arguments.push_back(column[i]);
    const std::optional<Dim> element = apply(op, dtype, arguments);
    if (!element || (dtype != DType::boolean && !fits(*element, dtype))) return {};
    elements.push_back(element->lower() == element->upper() ? Dim(element->lower()) : *element);
  }
  return operands[0].graph().add(Sizes(dtype, fixed_sizes(shape), elements), {})[0];
}

} // namespace ingot::translator
