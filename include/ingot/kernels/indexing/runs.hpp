// Work on runs of neighbouring elements: in vectors for floats, and one by one for other types.
#ifndef INGOT_KERNELS_INDEXING_RUNS_HPP
#define INGOT_KERNELS_INDEXING_RUNS_HPP

#include "ingot/core/arithmetic.hpp"
#include "ingot/kernels/loops/cursor.hpp"
#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Loads and stores `count` floats at once.
template <class Count> struct FloatPack {
  using Unit = simd::Vec;
  Count count;
  INGOT_INLINE Unit load(const float* from) const { return simd::load(from, count); }
  INGOT_INLINE void store(float* to, Unit x) const { simd::store(to, x, count); }
};

template <class T> struct SinglePack {
  using Unit = T;
  INGOT_INLINE const Unit& load(const T* from) const { return *from; }
  INGOT_INLINE void store(T* to, const Unit& x) const { *to = x; }
};

/// Calls body(start, pack) with packs that cover `size` elements.
template <class T, class Size, class Body> INGOT_INLINE void for_each_pack(Size size, Body body) {
  if constexpr (is_same<T, float> && (bound_of < Size >> 1)) {
    simd::for_each_vector(size, [&](Index start, auto count)
                                    INGOT_INLINE_LAMBDA { body(start, FloatPack<decltype(count)>{count}); });
  } else {
    for (Index i = 0; i < size; ++i) body(i, SinglePack<T>{});
  }
}

template <class T, class Size> INGOT_INLINE void copy_run(T* to, const T* from, Size size) {
  if constexpr (is_same<T, float> && bound_of<Size> <= 32 * simd::lanes) {
    for_each_pack<T>(size, [&](Index i, auto pack) INGOT_INLINE_LAMBDA { pack.store(to + i, pack.load(from + i)); });
  } else {
    if (size > 0) memcpy(static_cast<void*>(to), from, size_t(Index(size)) * sizeof(T));
  }
}

template <class T, class Size> INGOT_INLINE void fill_run(T* to, T value, Size size) {
  for_each_pack<T>(size, [&](Index i, auto pack) INGOT_INLINE_LAMBDA { pack.store(to + i, value); });
}

/// Whether an index, which counts from the end if it is negative, lies in an axis.
template <class Integer> INGOT_INLINE constexpr bool is_inside(Integer index, Index extent) {
  if constexpr (scalar::is_signed<Integer>) {
    return uint64_t(int64_t(index)) + uint64_t(extent) < 2 * uint64_t(extent);
  } else {
    return uint64_t(index) < uint64_t(extent);
  }
}

/// The position that an index inside an axis means.
template <class Integer> INGOT_INLINE constexpr Index position_of(Integer index, Index extent) {
  return scalar::is_negative(index) ? Index(index) + extent : Index(index);
}

template <class Integer> INGOT_INLINE bool all_inside(const Integer* indices, Index count, Index extent) {
  Index outside = 0;
  for (Index i = 0; i < count; ++i) outside += is_inside(indices[i], extent) ? 0 : 1;
  return outside == 0;
}

/// Calls body(element, others...) at each position of `indices`, in row-major order. `element` is the one of `data`
/// at the same position but along Axis, where the index chooses. The other views have the shape of `indices`.
template <int Axis, class T, class Shape, class Strides, class Indices, class Body, class... Others>
INGOT_INLINE Status for_each_indexed(View<T, Shape, Strides> data, Indices indices, Body body, Others... others) {
  constexpr int rank = Indices::rank + 1; // A cursor has two axes at least.
  const auto strides = with_extent<Axis + 1>(cursor<rank>(data).strides, Fixed<0>{}, IndicesBelow<rank>{});
  const Cursor<T, RemoveConst<decltype(strides)>> slices{data.data, strides};
  bool inside = true;
  const auto visit = [&](auto slice, auto index, auto... at) INGOT_INLINE_LAMBDA {
    if (is_inside(*index.data, extent<Axis>(data))) {
      body(slice.data[position_of(*index.data, extent<Axis>(data)) * stride<Axis>(data)], *at.data...);
    } else {
      inside = false;
    }
  };
  for_each_position<0, rank>(padded_shape(indices, IndicesBelow<rank>{}), visit, slices, cursor<rank>(indices),
                             cursor<rank>(others)...);
  return inside ? Status::ok : Status::index_out_of_range;
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
