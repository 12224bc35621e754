// A pointer with a shape and strides: how every kernel receives a tensor.
#ifndef INGOT_CORE_VIEW_HPP
#define INGOT_CORE_VIEW_HPP

#include "ingot/core/dims.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The strides of a row-major tensor without gaps.
struct Dense {};

/// Strides count elements; they may be zero (a broadcast) or negative.
template <class T, class Shape, class Strides = Dense> struct View {
  using Element = detail::RemoveConst<T>;
  static constexpr int rank = Shape::rank;
  static constexpr bool dense = detail::is_same<Strides, Dense>;

  T* data;
  Shape shape;
  Strides strides;
};

template <Index... N, class T> INGOT_INLINE constexpr View<T, FixedDims<N...>> view(T* data) { return {data, {}, {}}; }

template <class T, class... Extents>
INGOT_INLINE constexpr View<T, Dims<Extents...>> view(T* data, Dims<Extents...> shape) {
  return {data, shape, {}};
}

template <class T, class... Extents, class... Strides>
INGOT_INLINE constexpr View<T, Dims<Extents...>, Dims<Strides...>> view(T* data, Dims<Extents...> shape,
                                                                        Dims<Strides...> strides) {
  static_assert(sizeof...(Extents) == sizeof...(Strides), "a view needs one stride for each axis");
  return {data, shape, strides};
}

/// The extent of axis I. A negative I counts from the end.
template <int I, class T, class Shape, class Strides>
INGOT_INLINE constexpr auto extent(const View<T, Shape, Strides>& of) {
  return get<I>(of.shape);
}

template <int I, class T, class Shape, class Strides>
INGOT_INLINE constexpr auto stride(const View<T, Shape, Strides>& of) {
  if constexpr (detail::is_same<Strides, Dense>) {
    return of.shape.template product<(I < 0 ? I + Shape::rank : I) + 1>();
  } else {
    return get<I>(of.strides);
  }
}

template <class T, class Shape, class Strides>
INGOT_INLINE constexpr auto element_count(const View<T, Shape, Strides>& of) {
  return of.shape.product();
}

template <int I, class V> using ExtentOf = decltype(extent<I>(*static_cast<const V*>(nullptr)));
template <int I, class V> using StrideOf = decltype(stride<I>(*static_cast<const V*>(nullptr)));

/// The tensor that starts `offset` bytes into a workspace or a block of weights.
template <class T> INGOT_INLINE T* at(void* base, size_t offset) {
  return static_cast<T*>(static_cast<void*>(static_cast<unsigned char*>(base) + offset));
}
template <class T> INGOT_INLINE const T* at(const void* base, size_t offset) {
  return static_cast<const T*>(static_cast<const void*>(static_cast<const unsigned char*>(base) + offset));
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
