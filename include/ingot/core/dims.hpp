// A list of extents: a shape, strides, or a window's sizes.
#ifndef INGOT_CORE_DIMS_HPP
#define INGOT_CORE_DIMS_HPP

#include "ingot/core/extent.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <int I, class Extent> struct Slot {
  Extent extent;
  constexpr explicit Slot(Extent value) : extent(value) {}
};
template <int I, Index N> struct Slot<I, Fixed<N>> {
  static constexpr Fixed<N> extent{};
  constexpr Slot() = default;
  constexpr explicit Slot(Fixed<N>) {}
};

template <int I, class Extent> INGOT_INLINE constexpr Extent slot(const Slot<I, Extent>& from) { return from.extent; }

template <class Positions, class... Extents> struct Slots;
template <int... I, class... Extents> struct Slots<Indices<I...>, Extents...> : Slot<I, Extents>... {
  constexpr Slots() = default;
  constexpr explicit Slots(int /*tag*/, Extents... extents) : Slot<I, Extents>(extents)... {}

  /// The extents as plain numbers, for loops over axes.
  INGOT_INLINE constexpr Array<Index, sizeof...(I)> values() const { return {{Index(slot<I>(*this))...}}; }

  /// The product of the extents from axis First on.
  template <int First = 0> INGOT_INLINE constexpr auto product() const {
    return (Fixed<1>{} * ... * factor<(I >= First)>(slot<I>(*this)));
  }

private:
  template <bool Counts, class Extent> INGOT_INLINE static constexpr auto factor([[maybe_unused]] Extent extent) {
    if constexpr (Counts) {
      return extent;
    } else {
      return Fixed<1>{};
    }
  }
};

} // namespace detail

template <class... Extents> struct Dims : detail::Slots<detail::IndicesBelow<sizeof...(Extents)>, Extents...> {
  using detail::Slots<detail::IndicesBelow<sizeof...(Extents)>, Extents...>::Slots;
  static constexpr int rank = sizeof...(Extents);
  static constexpr bool all_fixed = (is_fixed<Extents> && ...);
};

template <Index... N> using FixedDims = Dims<Fixed<N>...>;

template <class... Extents> INGOT_INLINE constexpr Dims<Extents...> dims(Extents... extents) {
  return Dims<Extents...>(0, extents...);
}

/// The extent of axis I, keeping its type. A negative I counts from the end.
template <int I, class... Extents> INGOT_INLINE constexpr auto get(const Dims<Extents...>& from) {
  return detail::slot<(I < 0 ? I + int(sizeof...(Extents)) : I)>(from);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
