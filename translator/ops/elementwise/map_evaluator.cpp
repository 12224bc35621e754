// The meaning of each elementwise operation: computed in double or 64-bit integers, then rounded to the step's type.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/elementwise/map.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

double apply_real(MapOp op, double a, double b) {
  switch (op) {
  case MapOp::neg: return -a;
  case MapOp::abs: return std::abs(a);
  case MapOp::sign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
  case MapOp::floor: return std::floor(a);
  case MapOp::ceil: return std::ceil(a);
  case MapOp::round: return std::nearbyint(a);
  case MapOp::sqrt: return std::sqrt(a);
  case MapOp::exp: return std::exp(a);
  case MapOp::expm1: return std::expm1(a);
  case MapOp::log: return std::log(a);
  case MapOp::tanh: return std::tanh(a);
  case MapOp::sigmoid: return 1 / (1 + std::exp(-a));
  case MapOp::softplus: return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
  case MapOp::erf: return std::erf(a);
  case MapOp::sin: return std::sin(a);
  case MapOp::cos: return std::cos(a);
  case MapOp::tan: return std::tan(a);
  case MapOp::asin: return std::asin(a);
  case MapOp::acos: return std::acos(a);
  case MapOp::atan: return std::atan(a);
  case MapOp::sinh: return std::sinh(a);
  case MapOp::cosh: return std::cosh(a);
  case MapOp::asinh: return std::asinh(a);
  case MapOp::acosh: return std::acosh(a);
  case MapOp::atanh: return std::atanh(a);
  case MapOp::is_nan: return static_cast<double>(std::isnan(a));
  case MapOp::add: return a + b;
  case MapOp::sub: return a - b;
  case MapOp::mul: return a * b;
  case MapOp::div: return a / b;
  case MapOp::fmod: return std::fmod(a, b);
  case MapOp::mod: {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  case MapOp::pow: return std::pow(a, b);
  case MapOp::min: return a < b || std::isnan(a) ? a : b;
  case MapOp::max: return a > b || std::isnan(a) ? a : b;
  case MapOp::equal: return static_cast<double>(a == b);
  case MapOp::less: return static_cast<double>(a < b);
  case MapOp::less_equal: return static_cast<double>(a <= b);
  default: fail("{} is not defined for floating-point numbers", to_string(op));
  }
}

uint64_t integer_power(int64_t base, int64_t exponent, bool is_signed) {
  if (is_signed && exponent < 0) {
    if (base != 1 && base != -1) return 0;
    return exponent % 2 == 0 ? 1 : base;
  }
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto rest = static_cast<uint64_t>(exponent); rest != 0; rest >>= 1U, factor *= factor) {
    if ((rest & 1U) != 0) result *= factor;
  }
  return result;
}

uint64_t integer_division(MapOp op, int64_t a, int64_t b, bool is_signed) {
  if (b == 0) fail(Status::division_by_zero, "an integer is divided by zero");
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (!is_signed) return op == MapOp::div ? x / y : x % y;
  if (b == -1) return op == MapOp::div ? 0 - x : 0;
  if (op == MapOp::div) return a / b;
  const int64_t rest = a % b;
  return op == MapOp::mod && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

uint64_t apply_integer(MapOp op, int64_t a, int64_t b, DType dtype) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool sign = is_signed(dtype);
  const bool less = sign ? a < b : x < y;
  const bool negative = sign && a < 0;
  switch (op) {
  case MapOp::neg: return 0 - x;
  case MapOp::abs: return negative ? 0 - x : x;
  case MapOp::sign: return negative ? ~uint64_t{0} : static_cast<uint64_t>(x != 0);
  case MapOp::logical_not: return static_cast<uint64_t>(x == 0);
  case MapOp::bit_not: return ~x;
  case MapOp::add: return x + y;
  case MapOp::sub: return x - y;
  case MapOp::mul: return x * y;
  case MapOp::div:
  case MapOp::mod:
  case MapOp::fmod: return integer_division(op, a, b, sign);
  case MapOp::pow: return integer_power(a, b, sign);
  case MapOp::min: return less ? x : y;
  case MapOp::max: return less ? y : x;
  case MapOp::bit_and:
  case MapOp::logical_and: return x & y;
  case MapOp::bit_or:
  case MapOp::logical_or: return x | y;
  case MapOp::bit_xor:
  case MapOp::logical_xor: return x ^ y;
  case MapOp::shift_left: return y < 64 ? x << y : 0;
  case MapOp::shift_right:
    if (negative) return ~(y < 64 ? ~x >> y : 0);
    return y < 64 ? x >> y : 0;
  case MapOp::equal: return static_cast<uint64_t>(x == y);
  case MapOp::less: return static_cast<uint64_t>(less);
  case MapOp::less_equal: return static_cast<uint64_t>(less || x == y);
  default: fail("{} is not defined for integers", to_string(op));
  }
}

/// A step's values for all elements, or one value that they share.
struct Column {
  Tensor tensor;
  int64_t at(int64_t element) const { return tensor.count() == 1 ? 0 : element; }
};

void run_cast(MapOp op, const Tensor& from, Tensor& to) {
  for (int64_t i = 0; i < to.count(); ++i) {
    if (op == MapOp::cast_unsaturated) {
      to.set_real_unsaturated(i, from.real(i));
    } else if (is_float(from.dtype()) && is_integer(to.dtype()) && bit_size(to.dtype()) < 32) {
      // Narrow integers take the low bits of the int32, as in the kernels.
      to.set_integer(i, std::clamp<int64_t>(from.integer(i), INT32_MIN, INT32_MAX));
    } else if (is_float(from.dtype()) || (from.dtype() == DType::u64 && is_float(to.dtype()))) {
      to.set_real(i, from.real(i));
    } else {
      to.set_integer(i, from.integer(i));
    }
  }
}

Tensor run_step(const MapStep& step, const std::vector<Column>& columns) {
  int64_t count = 1;
  for (const size_t argument : step.arguments) count = std::max(count, columns[argument].tensor.count());
  Tensor result(step.dtype, {count});
  const Column& a = columns[step.arguments.front()];
  const Column& b = columns[step.arguments.back()];
  const DType dtype = a.tensor.dtype();

  if (step.op == MapOp::bit_cast) {
    std::memcpy(result.bytes(), a.tensor.bytes(), result.byte_count());
  } else if (step.op == MapOp::cast || step.op == MapOp::cast_unsaturated) {
    run_cast(step.op, a.tensor, result);
  } else if (step.op == MapOp::select) {
    for (int64_t i = 0; i < count; ++i) {
      const Column& chosen = a.tensor.integer(a.at(i)) != 0 ? columns[step.arguments[1]] : b;
      result.copy_elements(i, chosen.tensor, chosen.at(i));
    }
  } else if (dtype == DType::string) {
    for (int64_t i = 0; i < count; ++i)
      result.set_integer(i, a.tensor.string(a.at(i)) == b.tensor.string(b.at(i)) ? 1 : 0);
  } else if (is_float(dtype)) {
    for (int64_t i = 0; i < count; ++i)
      result.set_real(i, apply_real(step.op, a.tensor.real(a.at(i)), b.tensor.real(b.at(i))));
  } else {
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bits = apply_integer(step.op, a.tensor.integer(a.at(i)), b.tensor.integer(b.at(i)), dtype);
      result.set_integer(i, static_cast<int64_t>(bits));
    }
  }
  return result;
}

Tensor broadcast(const Tensor& operand, const Ints& sizes) {
  if (operand.sizes() == sizes) return operand;
  const Layout layout = Layout::dense(to_shape(operand.sizes())).expanded(to_shape(sizes));
  return operand.strided_copy(sizes, fixed_sizes(layout.strides));
}

} // namespace

void run_program(const MapProgram& program, const std::vector<Tensor>& operands, Tensor& result) {
  if (result.count() == 0) return;
  std::vector<Column> columns;
  for (const MapStep& step : program) {
    if (step.op == MapOp::operand) {
      const Tensor& operand = operands[step.operand];
      columns.push_back({operand.count() == 1 ? operand : broadcast(operand, result.sizes())});
    } else {
      columns.push_back({step.op == MapOp::literal ? step.literal : run_step(step, columns)});
    }
  }
  const Tensor& last = columns.back().tensor;
  result = last.count() == result.count() ? last.reshaped(result.sizes())
                                          : last.strided_copy(result.sizes(), Ints(result.rank(), 0));
}

} // namespace ingot::translator
