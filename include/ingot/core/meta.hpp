// The few parts of the C++ library that the kernels need; some firmware toolchains have none of it.
#ifndef INGOT_CORE_META_HPP
#define INGOT_CORE_META_HPP

#include <stddef.h>
#include <stdint.h>

#include "ingot/core/config.hpp"

namespace ingot {
inline namespace INGOT_ABI {

using Index = ptrdiff_t;

namespace detail {

template <class A, class B> inline constexpr bool is_same = false;
template <class A> inline constexpr bool is_same<A, A> = true;

template <bool Condition, class A, class B> struct Choose { using Type = A; };
template <class A, class B> struct Choose<false, A, B> { using Type = B; };
template <bool Condition, class A, class B> using Conditional = typename Choose<Condition, A, B>::Type;

template <class T> struct Unqualify { using Type = T; };
template <class T> struct Unqualify<const T> { using Type = T; };
template <class T> using RemoveConst = typename Unqualify<T>::Type;

template <int... I> struct Indices {};
template <int N, int... I> struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <int... I> struct CountTo<0, I...> { using Type = Indices<I...>; };
template <int N> using IndicesBelow = typename CountTo<N>::Type;

template <class T, int N> struct Array {
  T items[N > 0 ? N : 1];
  constexpr T& operator[](Index i) { return items[i]; }
  constexpr const T& operator[](Index i) const { return items[i]; }
};

constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }
constexpr Index larger(Index a, Index b) { return a < b ? b : a; }
constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
