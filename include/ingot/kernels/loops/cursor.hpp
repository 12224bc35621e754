// Walking several views of one shape in step.
#ifndef INGOT_KERNELS_LOOPS_CURSOR_HPP
#define INGOT_KERNELS_LOOPS_CURSOR_HPP

#include "ingot/core/parallel_for.hpp"
#include "ingot/core/task_size.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// In place of the threads: as Serial, but even the smallest tensor gets a call, so that equal layers share their code.
struct OutOfLine {};

namespace detail {

/// A position in a view. Its last two axes are called rows and columns.
template <class T, class Strides> struct Cursor {
  using Element = RemoveConst<T>;
  using RowStride = decltype(get<-2>(*static_cast<const Strides*>(nullptr)));
  using ColumnStride = decltype(get<-1>(*static_cast<const Strides*>(nullptr)));

  T* data;
  Strides strides;

  template <int Axis> INGOT_INLINE Cursor moved(Index steps) const {
    return {data + steps * get<Axis>(strides), strides};
  }
  INGOT_INLINE T* element(Index row, Index column) const {
    return data + row * get<-2>(strides) + column * get<-1>(strides);
  }
};

/// The extent of an axis, where the axes before the first have extent 1.
template <int Axis, class V> INGOT_INLINE constexpr auto extent_or_one([[maybe_unused]] const V& of) {
  if constexpr (Axis < 0) {
    return Fixed<1>{};
  } else {
    return extent<Axis>(of);
  }
}

template <int Axis, class V> INGOT_INLINE constexpr auto broadcast_stride([[maybe_unused]] const V& of) {
  if constexpr (is_fixed_at<decltype(extent_or_one<Axis>(of)), 1>) {
    return Fixed<0>{};
  } else {
    return stride<Axis>(of);
  }
}

template <class V, int... Axis> INGOT_INLINE constexpr auto padded_shape(const V& of, Indices<Axis...>) {
  return dims(extent_or_one<Axis + V::rank - int(sizeof...(Axis))>(of)...);
}

template <class T, class Shape, class Strides, int... Axis>
INGOT_INLINE constexpr auto cursor(const View<T, Shape, Strides>& of, Indices<Axis...>) {
  const auto strides = dims(broadcast_stride<Axis + Shape::rank - int(sizeof...(Axis))>(of)...);
  return Cursor<T, RemoveConst<decltype(strides)>>{of.data, strides};
}

/// The start of a view, seen with Rank axes. It repeats along missing leading axes and those of extent Fixed<1>.
template <int Rank, class V> INGOT_INLINE constexpr auto cursor(const V& of) {
  static_assert(V::rank <= Rank, "an operand has more axes than the result");
  return cursor(of, IndicesBelow<Rank>{});
}

/// Calls body(cursors...) at every position of the axes from Axis up to, but without, End.
template <int Axis, int End, class Shape, class Body, class... Cursors>
INGOT_INLINE void for_each_position([[maybe_unused]] const Shape& shape, Body body, Cursors... cursors) {
  if constexpr (Axis >= End) {
    body(cursors...);
  } else {
    for (Index i = 0; i < get<Axis>(shape); ++i) {
      for_each_position<Axis + 1, End>(shape, body, cursors.template moved<Axis>(i)...);
    }
  }
}

template <bool First, class A, class B> INGOT_INLINE constexpr auto either([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (First) {
    return a;
  } else {
    return b;
  }
}

template <int Changed, class Shape, class Extent, int... Axis>
INGOT_INLINE constexpr auto with_extent(const Shape& shape, Extent extent, Indices<Axis...>) {
  return dims(either<Axis == Changed>(extent, get<Axis>(shape))...);
}

/// Calls body(start, count) on pieces that cover [0, size): one without threads, else pieces of `grain`.
template <class Size, class Body> INGOT_INLINE void for_each_piece(Serial, Size size, Index /*grain*/, Body body) {
  body(Index(0), size);
}
template <class Size, class Body> void for_each_piece(const Executor& executor, Size size, Index grain, Body body) {
  parallel_for(executor, ceil_div(size, grain), [&](Index i) { body(i * grain, smaller(grain, size - i * grain)); });
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
