// Finds the elements of a caller's container by what it can do, so that no container's header is needed.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The count of a tensor or container whose size is not part of its type.
inline constexpr Index any_count = -1;

namespace detail {

template <class T> T& some();
template <class...> using Void = void;

template <template <class> class Use, class T, class = void> inline constexpr bool supports = false;
template <template <class> class Use, class T> inline constexpr bool supports<Use, T, Void<Use<T>>> = true;

template <class C> using UseData = decltype(some<C>().data() + some<C>().size());
template <class C> using UseSpanExtent = decltype(+C::extent);
template <class C> using UseXtensorLayout = decltype(C::static_layout);
template <class C> using UseXtensorShape = typename C::shape_type;
template <class C> using UseXtensorOffset = decltype(some<C>().data_offset());
template <class C> using UseEigenStride = decltype(some<C>().outerStride());
template <class C> using UseStrides = decltype(some<C>().strides());
template <class C> using UseStride = decltype(some<C>().stride(0));

template <class T> inline constexpr bool is_pointer = false;
template <class T> inline constexpr bool is_pointer<T*> = true;
template <class T> inline constexpr bool is_c_array = false;
template <class T, size_t N> inline constexpr bool is_c_array<T[N]> = true;

template <class C> inline constexpr Index array_count = any_count;
template <class T, size_t N> inline constexpr Index array_count<T[N]> = N*(is_c_array<T> ? array_count<T> : 1);
// Small vectors have the same parameters as std::array, but hold a size as well.
template <template <class, size_t> class Array, class T, size_t N>
inline constexpr Index array_count<Array<T, N>> = sizeof(Array<T, N>) == N * sizeof(T) ? Index(N) : any_count;

template <class Shape> inline constexpr Index shape_count = any_count;
template <template <size_t...> class Shape, size_t... N>
inline constexpr Index shape_count<Shape<N...>> = (Index(1) * ... * Index(N));

template <class C> constexpr Index static_count() {
  if constexpr (supports<UseSpanExtent, C>) {
    return C::extent == size_t(-1) ? any_count : Index(C::extent);
  } else if constexpr (supports<UseXtensorShape, C>) {
    return shape_count<typename C::shape_type>;
  } else {
    return array_count<C>;
  }
}

template <class C> constexpr bool is_row_major() {
  if constexpr (supports<UseXtensorLayout, C>) {
    using Layout = decltype(C::static_layout);
    return C::contiguous_layout && (C::static_layout == Layout::row_major || C::static_layout == Layout::any);
  } else if constexpr (supports<UseEigenStride, C>) {
    return (C::IsRowMajor || C::IsVectorAtCompileTime) && int(C::InnerStrideAtCompileTime) == 1;
  } else {
    return !supports<UseStrides, C> && !supports<UseStride, C>;
  }
}

/// A block of an Eigen matrix shows its gaps only at run time.
template <class C> bool has_gaps([[maybe_unused]] C& container) {
  if constexpr (supports<UseEigenStride, C>) {
    return container.outerSize() > 1 && container.outerStride() != container.innerSize();
  } else {
    return false;
  }
}

template <class C> auto* first_element(C& container) {
  if constexpr (is_c_array<RemoveConst<C>>) {
    return first_element(container[0]);
  } else if constexpr (is_pointer<RemoveConst<C>>) {
    return container;
  } else if constexpr (supports<UseXtensorOffset, C>) {
    return container.data() + container.data_offset();
  } else if constexpr (supports<UseData, C>) {
    return container.data();
  } else {
    return &container;
  }
}

template <class Pointer> struct Pointee;
template <class T> struct Pointee<T*> { using Type = T; };
template <class C> using ElementOf = typename Pointee<decltype(first_element(some<C>()))>::Type;

template <class T> using UseBits = decltype(T::bits);

/// Small floats may also come as the integers that hold their bits.
template <class Given, class Wanted> constexpr bool can_stand_for() {
  if constexpr (supports<UseBits, Wanted>) {
    return is_same<Given, Wanted> || is_same<Given, UseBits<Wanted>>;
  } else {
    return is_same<Given, Wanted>;
  }
}

template <class To, class From> INGOT_INLINE To* elements_as(From* from) {
  return static_cast<To*>(const_cast<void*>(static_cast<const void*>(from)));
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
