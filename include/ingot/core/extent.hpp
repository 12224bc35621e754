// Sizes as types. A kernel is written once over any of Fixed<N>, UpTo<Max> and plain Index, and is
// specialised wherever the size is fixed. All three convert to Index.
#ifndef INGOT_CORE_EXTENT_HPP
#define INGOT_CORE_EXTENT_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// A size known at compile time. Arithmetic between two of them stays fixed.
template <Index N> struct Fixed {
  static constexpr Index value = N;
  constexpr operator Index() const { return N; }
};

/// A run-time size that is at most Max.
template <Index Max> struct UpTo {
  Index value;
  constexpr operator Index() const { return value; }
};

template <class Extent> inline constexpr bool is_fixed = false;
template <Index N> inline constexpr bool is_fixed<Fixed<N>> = true;

/// Whether Extent is known at compile time to equal N.
template <class Extent, Index N>
inline constexpr bool is_fixed_at = detail::is_same<detail::RemoveConst<Extent>, Fixed<N>>;

/// The largest value that an extent can hold.
template <class Extent> inline constexpr Index bound_of = PTRDIFF_MAX;
template <Index N> inline constexpr Index bound_of<Fixed<N>> = N;
template <Index Max> inline constexpr Index bound_of<UpTo<Max>> = Max;

template <class Extent> inline constexpr bool is_fixed<const Extent> = is_fixed<Extent>;
template <class Extent> inline constexpr Index bound_of<const Extent> = bound_of<Extent>;

template <Index A, Index B> constexpr Fixed<A + B> operator+(Fixed<A>, Fixed<B>) { return {}; }
template <Index A, Index B> constexpr Fixed<A - B> operator-(Fixed<A>, Fixed<B>) { return {}; }
template <Index A, Index B> constexpr Fixed<A * B> operator*(Fixed<A>, Fixed<B>) { return {}; }
template <Index A, Index B> constexpr Fixed<A / B> operator/(Fixed<A>, Fixed<B>) { return {}; }
template <Index A, Index B> constexpr Fixed<A % B> operator%(Fixed<A>, Fixed<B>) { return {}; }
template <Index A> constexpr Fixed<-A> operator-(Fixed<A>) { return {}; }

template <Index A, Index B> constexpr UpTo<A * B> operator*(UpTo<A> a, Fixed<B>) { return {a.value * B}; }
template <Index A, Index B> constexpr UpTo<A * B> operator*(Fixed<A>, UpTo<B> b) { return {A * b.value}; }
template <Index A, Index B> constexpr UpTo<A * B> operator*(UpTo<A> a, UpTo<B> b) { return {a.value * b.value}; }

/// Division that rounds towards minus infinity, as the translator's size algebra does.
constexpr Index floor_div(Index a, Index b) { return a / b - ((a % b != 0 && (a < 0) != (b < 0)) ? 1 : 0); }

namespace detail {
template <char... Digits> constexpr Index parse_decimal() {
  Index value = 0;
  ((value = value * 10 + (Digits - '0')), ...);
  return value;
}
} // namespace detail

inline namespace literals {
/// 64_c is Fixed<64>{}.
template <char... Digits> constexpr Fixed<detail::parse_decimal<Digits...>()> operator""_c() { return {}; }
} // namespace literals

} // namespace INGOT_ABI
} // namespace ingot

#endif
