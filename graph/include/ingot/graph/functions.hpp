// NumPy's operators and functions. Tensors broadcast, and must agree in their element type.
#pragma once

#include "ingot/graph/var.hpp"

namespace ingot::graph {
namespace detail {

// clang-format off
enum class Binary : uint8_t {
  add, subtract, multiply, divide, remainder, modulo, power, minimum, maximum, matmul,
  equal, not_equal, less, less_equal, greater, greater_equal,
  bit_and, bit_or, bit_xor, shift_left, shift_right, logical_and, logical_or,
};
// clang-format on

Var binary(Binary operation, const Operand& a, const Operand& b);
Var choose(const Operand& condition, const Operand& a, const Operand& b);

template <class T>
concept IsVar = std::derived_from<std::remove_cvref_t<T>, Var>;

/// xtensor's operators take anything beside an array. Ours have the same parameters, and win by this constraint.
template <class... T>
concept WithVar = (IsVar<T> || ...) && (std::convertible_to<T, Operand> && ...);

} // namespace detail

#define INGOT_GRAPH_BINARY(function, operation)                                                                        \
  template <class A, class B>                                                                                          \
  requires detail::WithVar<A, B> Var function(A&& a, B&& b) { return detail::binary(detail::Binary::operation, a, b); }
#define INGOT_GRAPH_ASSIGNING(symbol, operation)                                                                       \
  INGOT_GRAPH_BINARY(operator symbol, operation)                                                                       \
  inline Var& operator symbol##=(Var& a, const Operand& b) {                                                           \
    return a = detail::binary(detail::Binary::operation, a, b);                                                        \
  }                                                                                                                    \
  inline void operator symbol##=(Selection&& a, const Operand& b) {                                                    \
    const Var result = detail::binary(detail::Binary::operation, a, b);                                                \
    std::move(a) = result;                                                                                             \
  }

INGOT_GRAPH_ASSIGNING(+, add)
INGOT_GRAPH_ASSIGNING(-, subtract)
INGOT_GRAPH_ASSIGNING(*, multiply)
// As in C++, integers divide towards zero, and a remainder has the sign of the dividend.
INGOT_GRAPH_ASSIGNING(/, divide)
INGOT_GRAPH_ASSIGNING(%, remainder)
// On bool, the first three are logical.
INGOT_GRAPH_ASSIGNING(&, bit_and)
INGOT_GRAPH_ASSIGNING(|, bit_or)
INGOT_GRAPH_ASSIGNING(^, bit_xor)
INGOT_GRAPH_ASSIGNING(<<, shift_left)
INGOT_GRAPH_ASSIGNING(>>, shift_right)

INGOT_GRAPH_BINARY(operator==, equal)
INGOT_GRAPH_BINARY(operator!=, not_equal)
INGOT_GRAPH_BINARY(operator<, less)
INGOT_GRAPH_BINARY(operator<=, less_equal)
INGOT_GRAPH_BINARY(operator>, greater)
INGOT_GRAPH_BINARY(operator>=, greater_equal)
INGOT_GRAPH_BINARY(operator&&, logical_and)
INGOT_GRAPH_BINARY(operator||, logical_or)

/// The remainder with the sign of the divisor: Python's %.
INGOT_GRAPH_BINARY(mod, modulo)
INGOT_GRAPH_BINARY(pow, power)
INGOT_GRAPH_BINARY(minimum, minimum)
INGOT_GRAPH_BINARY(maximum, maximum)
INGOT_GRAPH_BINARY(matmul, matmul)

#undef INGOT_GRAPH_ASSIGNING
#undef INGOT_GRAPH_BINARY

Var operator-(const Var& x);
Var operator~(const Var& x);
Var operator!(const Var& x);

Var abs(const Var& x);
Var sign(const Var& x);
Var floor(const Var& x);
Var ceil(const Var& x);
/// Halves go to the even number.
Var round(const Var& x);
Var sqrt(const Var& x);
Var exp(const Var& x);
Var log(const Var& x);
Var sin(const Var& x);
Var cos(const Var& x);
Var tan(const Var& x);
Var asin(const Var& x);
Var acos(const Var& x);
Var atan(const Var& x);
Var sinh(const Var& x);
Var cosh(const Var& x);
Var tanh(const Var& x);
Var asinh(const Var& x);
Var acosh(const Var& x);
Var atanh(const Var& x);
Var erf(const Var& x);
Var sigmoid(const Var& x);
Var relu(const Var& x);
Var isnan(const Var& x);
Var isinf(const Var& x);

/// Between two numbers, the result is float32 unless both are integers, and then int64.
template <class C, class A, class B>
requires detail::WithVar<C, A, B> Var where(C&& condition, A&& if_true, B&& if_false) {
  return detail::choose(condition, if_true, if_false);
}

template <class X, class A, class B>
requires detail::IsVar<X> Var clip(X&& x, A&& lowest, B&& highest) {
  return detail::binary(detail::Binary::minimum, detail::binary(detail::Binary::maximum, x, lowest), highest);
}

Var softmax(const Var& x, int64_t axis = -1);
Var log_softmax(const Var& x, int64_t axis = -1);
Var cumsum(const Var& x, int64_t axis);
Var einsum(const std::string& equation, const Vars& operands);

/// The extents at run time, as a vector of int64.
Var shape(const Var& x);
Var expand_dims(const Var& x, const Axes& axes);
/// To a vector of int64.
Var broadcast_to(const Var& x, const Var& extents);
Var concat(const Vars& parts, int64_t axis = 0);
Var stack(const Vars& parts, int64_t axis = 0);

} // namespace ingot::graph
