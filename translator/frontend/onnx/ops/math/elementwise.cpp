// Arithmetic, comparisons, logic and conversions.
#include <limits>

#include "frontend/onnx/call.hpp"
#include "ir/log1p.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/text/text.hpp"

namespace ingot::translator {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Before opset 7, `axis` says where the second operand's shape starts within the first's.
Value second_operand(const Call& c) {
  if (c.opset() >= 7 || !c.has("axis")) return c[1];
  const int64_t trailing = c[0].rank() - normalize_axis(c.integer("axis"), c[0].rank()) - c[1].rank();
  return unsqueeze(c[1], axis_range(c[1].rank(), c[1].rank() + trailing));
}

Value fold_inputs(const Call& c, MapOp op) {
  Value result = c[0];
  for (const Value next : c.inputs(1)) result = elementwise(op, {result, next});
  return result;
}

Value mean(Call& c) {
  const Value sum = fold_inputs(c, MapOp::add);
  if (!is_integer(sum.dtype())) return sum / static_cast<double>(c.input_count());
  // That sum may have wrapped.
  Values terms = c.inputs(0);
  for (Value& term : terms) term = expand(term, sum.shape());
  return reduce(stack(terms, 0), Fold::mean, {0}, KeepDims::no);
}

Value power(Call& c) {
  const Value base = c[0];
  const Value exponent = second_operand(c);
  if (is_integer(base.dtype()) && is_float(exponent.dtype()))
    return cast(pow(cast(base, DType::f64), cast(exponent, DType::f64)), base.dtype());
  return pow(base, cast(exponent, base.dtype()));
}

Value modulo(Call& c) {
  if (c.flag("fmod")) return elementwise(MapOp::fmod, {c[0], c[1]});
  const Value rest = elementwise(MapOp::mod, {c[0], c[1]});
  if (c.opset() < 28 || !is_float(rest.dtype())) return rest;
  // A zero has the divisor's sign too.
  return where(c[1] < 0, -abs(rest), abs(rest));
}

Value clip(Call& c) {
  Value x = c[0];
  if (c.has("min")) x = maximum(x, c.real("min"));
  if (c.has("max")) x = minimum(x, c.real("max"));
  if (c.has_input(1)) x = maximum(x, reshape(c[1], {}));
  return c.has_input(2) ? minimum(x, reshape(c[2], {})) : x;
}

/// Holds float8 too, on which only conversions are defined.
Value as_real(Value x) { return x.dtype() == DType::f64 ? x : cast(x, DType::f32); }

Value is_infinite(Call& c) {
  const Value x = as_real(c[0]);
  const bool positive = c.flag("detect_positive");
  if (!c.flag("detect_negative")) return positive ? equal(x, infinity) : full(c.graph(), x.shape(), 0, DType::boolean);
  return positive ? equal(abs(x), infinity) : equal(x, -infinity);
}

/// The conversion to float8e8m0 rounds up, so other modes first round to a power of two.
Value round_to_power_of_two(Value x, const std::string& mode) {
  if (mode == "up") return x;
  constexpr uint32_t exponent_bits = 0x7f800000;
  constexpr uint32_t half_way = 0x00400000;
  x = cast(x, DType::f32);
  const Value bits = cast(x, DType::u32, MapOp::bit_cast) + (mode == "nearest" ? half_way : 0);
  const Value rounded = cast(elementwise(MapOp::bit_and, {bits, exponent_bits}), DType::f32, MapOp::bit_cast);
  return where(abs(x) < 0x1p127, rounded, x);
}

Datum convert(const Call& c, DType to) {
  const std::string rounding = c.choice("round_mode", {"up", "down", "nearest"}, "up");
  const bool saturates = c.flag("saturate", 1);
  if (c.declared_dtype(0) == to) return c.datum(0);
  if (to == DType::string || c[0].dtype() == DType::string) return cast_text(c[0], to);
  const Value x = to == DType::f8e8m0 ? round_to_power_of_two(c[0], rounding) : c[0];
  const bool is_float8 = is_float(to) && bit_size(to) == 8;
  return cast(x, to, is_float8 && !saturates ? MapOp::cast_unsaturated : MapOp::cast);
}

struct Named {
  const char* name;
  MapOp op;
};

// clang-format off
constexpr Named unary[] = {
    {"Abs", MapOp::abs}, {"Neg", MapOp::neg}, {"Sign", MapOp::sign}, {"Floor", MapOp::floor}, {"Ceil", MapOp::ceil},
    {"Round", MapOp::round}, {"Sqrt", MapOp::sqrt}, {"Exp", MapOp::exp}, {"Log", MapOp::log},
    {"Sin", MapOp::sin}, {"Cos", MapOp::cos}, {"Tan", MapOp::tan}, {"Asin", MapOp::asin}, {"Acos", MapOp::acos},
    {"Sinh", MapOp::sinh}, {"Cosh", MapOp::cosh}, {"Asinh", MapOp::asinh},
    {"Acosh", MapOp::acosh}, {"Atanh", MapOp::atanh}, {"Not", MapOp::logical_not}, {"BitwiseNot", MapOp::bit_not}};

constexpr Named binary[] = {
    {"Add", MapOp::add}, {"Sub", MapOp::sub}, {"Mul", MapOp::mul}, {"Div", MapOp::div},
    {"And", MapOp::logical_and}, {"Or", MapOp::logical_or}, {"Xor", MapOp::logical_xor},
    {"BitwiseAnd", MapOp::bit_and}, {"BitwiseOr", MapOp::bit_or}, {"BitwiseXor", MapOp::bit_xor},
    {"Equal", MapOp::equal}, {"Less", MapOp::less}, {"LessOrEqual", MapOp::less_equal}};
// clang-format on

} // namespace

void add_elementwise_ops(Operators& ops) {
  for (const Named& each : unary)
    ops.add(each.name, since(1), [op = each.op](Call& c) { return elementwise(op, {c[0]}); });
  for (const Named& each : binary) {
    ops.add(each.name, since(1), [op = each.op](Call& c) { return elementwise(op, {c[0], second_operand(c)}); });
  }
  ops.add("Greater", since(1), [](Call& c) { return c[0] > second_operand(c); });
  ops.add("GreaterOrEqual", since(12), [](Call& c) { return c[0] >= c[1]; });
  ops.add("Erf", since(9), [](Call& c) { return cast(erf(as_real(c[0])), c[0].dtype()); });
  ops.add("Expm1", since(29), [](Call& c) { return elementwise(MapOp::expm1, {c[0]}); });
  ops.add("Log1p", since(29), [](Call& c) { return log1p(c[0]); });
  ops.add("Reciprocal", since(1), [](Call& c) { return 1 / c[0]; });
  ops.add("Pow", since(1), power);
  ops.add("Mod", since(10), modulo);
  ops.add("BitShift", since(11), [](Call& c) {
    const bool is_left = c.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
    return elementwise(is_left ? MapOp::shift_left : MapOp::shift_right, {c[0], c[1]});
  });
  ops.add("Min", since(1), [](Call& c) { return fold_inputs(c, MapOp::min); });
  ops.add("Max", since(1), [](Call& c) { return fold_inputs(c, MapOp::max); });
  ops.add("Sum", since(1), [](Call& c) { return fold_inputs(c, MapOp::add); });
  ops.add("Mean", since(1), mean);
  ops.add("Clip", since(1), clip);
  ops.add("Where", since(9), [](Call& c) { return where(c[0], c[1], c[2]); });
  ops.add("IsNaN", since(9), [](Call& c) { return elementwise(MapOp::is_nan, {as_real(c[0])}); });
  ops.add("IsInf", since(10), is_infinite);
  ops.add("Cast", since(1), [](Call& c) { return convert(c, c.dtype("to")); });
  ops.add("BitCast", since(26),
          [](Call& c) { return cast(cast(c[0], c.declared_dtype(0)), c.dtype("to"), MapOp::bit_cast); });
  ops.add("CastLike", since(15), [](Call& c) { return convert(c, c.declared_dtype(1)); });
}

} // namespace ingot::translator
