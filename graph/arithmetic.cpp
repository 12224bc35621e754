// The elementwise operations.
#include "node.hpp"

namespace ingot::graph {
namespace {

using detail::Binary;
using translator::DType;

DType kind_of(const Var& x) { return static_cast<DType>(x.dtype()); }

const Var* tensor_in(const Operand& operand) { return std::get_if<Var>(&VarAccess::value(operand)); }

template <class Number> Var number_as(Number number, ElementType to) {
  const auto dtype = static_cast<DType>(to);
  translator::Tensor tensor;
  bool fits = is_float(dtype);
  if (fits || is_integer(dtype) || to == ElementType::boolean) {
    tensor = translator::Tensor::scalar(static_cast<double>(number), dtype);
    if (!fits && std::is_integral_v<Number>) tensor.set_integer(0, static_cast<int64_t>(number));
    fits = fits || tensor.real(0) == static_cast<double>(number);
  }
  if (!fits) fail("the number {} does not fit a tensor of {}; convert that with astype", number, to_string(to));
  return constant(ArrayAccess::of(tensor));
}

/// ONNX shifts only unsigned integers, and ONNX Runtime not those of 16 bits.
Var shift(const Var& x, const Var& count, bool left) {
  if (!is_integer(kind_of(x))) fail("cannot shift {}", describe(x));
  const Attributes direction{{"direction", left ? "LEFT" : "RIGHT"}};
  const int64_t bits = bit_size(kind_of(x));
  const ElementType plain = bits == 8 ? ElementType::uint8 : bits == 64 ? ElementType::uint64 : ElementType::uint32;
  const auto shifted = [&](const Var& y) {
    return apply("BitShift", {y.astype(plain), count.astype(plain)}, direction).astype(x.dtype());
  };
  if (left || !is_signed(kind_of(x))) return shifted(x);
  const Var signs = -(x < 0).astype(x.dtype());
  return shifted(x ^ signs) ^ signs;
}

Var equality(const Var& a, const Var& b) { return apply("Equal", {a, b}); }

Var modulo(const Var& a, const Var& b) {
  if (!is_float(kind_of(a))) return apply("Mod", {a, b});
  const Var rest = a % b;
  return where(rest != 0 && ((rest < 0) ^ (b < 0)), rest + b, rest);
}

} // namespace

Var to_var(const Operand& operand, ElementType dtype) {
  return std::visit(
      [dtype]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Var>) {
          return value;
        } else {
          return number_as(value, dtype);
        }
      },
      VarAccess::value(operand));
}

Var detail::binary(Binary operation, const Operand& left, const Operand& right) {
  const ElementType dtype = (tensor_in(left) != nullptr ? tensor_in(left) : tensor_in(right))->dtype();
  const Var a = to_var(left, dtype);
  const Var b = to_var(right, dtype);
  if (b.dtype() != dtype && operation != Binary::power)
    fail("{} and {} differ in their element types; convert one with astype", describe(a), describe(b));

  const bool is_logical = dtype == ElementType::boolean;
  switch (operation) {
  case Binary::add: return apply("Add", {a, b});
  case Binary::subtract: return apply("Sub", {a, b});
  case Binary::multiply: return apply("Mul", {a, b});
  case Binary::divide: return apply("Div", {a, b});
  case Binary::remainder: return apply("Mod", {a, b}, {{"fmod", 1}});
  case Binary::modulo: return modulo(a, b);
  case Binary::power: return apply("Pow", {a, b});
  case Binary::minimum: return apply("Min", {a, b});
  case Binary::maximum: return apply("Max", {a, b});
  case Binary::matmul: return apply("MatMul", {a, b});
  case Binary::equal: return equality(a, b);
  case Binary::not_equal: return !equality(a, b);
  case Binary::less: return apply("Less", {a, b});
  case Binary::less_equal: return apply("LessOrEqual", {a, b});
  case Binary::greater: return apply("Greater", {a, b});
  case Binary::greater_equal: return apply("GreaterOrEqual", {a, b});
  case Binary::bit_and: return apply(is_logical ? "And" : "BitwiseAnd", {a, b});
  case Binary::bit_or: return apply(is_logical ? "Or" : "BitwiseOr", {a, b});
  case Binary::bit_xor: return apply(is_logical ? "Xor" : "BitwiseXor", {a, b});
  case Binary::shift_left: return shift(a, b, true);
  case Binary::shift_right: return shift(a, b, false);
  case Binary::logical_and: return apply("And", {a, b});
  default: return apply("Or", {a, b});
  }
}

Var detail::choose(const Operand& condition, const Operand& a, const Operand& b) {
  const auto is_real = [](const Operand& number) { return std::holds_alternative<double>(VarAccess::value(number)); };
  const Var* tensor = tensor_in(a) != nullptr ? tensor_in(a) : tensor_in(b);
  const ElementType dtype = tensor != nullptr          ? tensor->dtype()
                            : is_real(a) || is_real(b) ? ElementType::float32
                                                       : ElementType::int64;
  return apply("Where", {to_var(condition, ElementType::boolean), to_var(a, dtype), to_var(b, dtype)});
}

Var Var::astype(ElementType to) const { return dtype() == to ? *this : apply("Cast", {*this}, {{"to", to}}); }

Var operator-(const Var& x) { return apply("Neg", {x}); }
Var operator~(const Var& x) { return apply(x.dtype() == ElementType::boolean ? "Not" : "BitwiseNot", {x}); }
Var operator!(const Var& x) { return apply("Not", {x}); }

Var abs(const Var& x) { return apply("Abs", {x}); }
Var sign(const Var& x) { return apply("Sign", {x}); }
Var floor(const Var& x) { return apply("Floor", {x}); }
Var ceil(const Var& x) { return apply("Ceil", {x}); }
Var round(const Var& x) { return apply("Round", {x}); }
Var sqrt(const Var& x) { return apply("Sqrt", {x}); }
Var exp(const Var& x) { return apply("Exp", {x}); }
Var log(const Var& x) { return apply("Log", {x}); }
Var sin(const Var& x) { return apply("Sin", {x}); }
Var cos(const Var& x) { return apply("Cos", {x}); }
Var tan(const Var& x) { return apply("Tan", {x}); }
Var asin(const Var& x) { return apply("Asin", {x}); }
Var acos(const Var& x) { return apply("Acos", {x}); }
Var atan(const Var& x) { return apply("Atan", {x}); }
Var sinh(const Var& x) { return apply("Sinh", {x}); }
Var cosh(const Var& x) { return apply("Cosh", {x}); }
Var tanh(const Var& x) { return apply("Tanh", {x}); }
Var asinh(const Var& x) { return apply("Asinh", {x}); }
Var acosh(const Var& x) { return apply("Acosh", {x}); }
Var atanh(const Var& x) { return apply("Atanh", {x}); }
Var erf(const Var& x) { return apply("Erf", {x}); }
Var sigmoid(const Var& x) { return apply("Sigmoid", {x}); }
Var relu(const Var& x) { return apply("Relu", {x}); }
Var isnan(const Var& x) { return apply("IsNaN", {x}); }
Var isinf(const Var& x) { return apply("IsInf", {x}); }

} // namespace ingot::graph
