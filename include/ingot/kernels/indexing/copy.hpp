// Copies between views: transpositions, slices and broadcasts that have to exist in memory.
#ifndef INGOT_KERNELS_INDEXING_COPY_HPP
#define INGOT_KERNELS_INDEXING_COPY_HPP

#include "ingot/kernels/map.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Floats travel in vectors, which leaves their bits alone; all else one by one.
template <class T> struct Unchanged {
  using Unit = Conditional<is_same<T, float>, simd::Vec, T>;
  INGOT_INLINE Unit operator()(const Unit& x) const { return x; }
};

template <class Shape, class Out, class In> INGOT_NOINLINE void copy_rows(Shape shape, Out out, In in) {
  const size_t bytes = size_t(get<-1>(shape)) * sizeof(*out.data);
  if (bytes == 0) return;
  const auto copy_row = [&](Out to, In from) INGOT_INLINE_LAMBDA { memcpy(to.data, from.data, bytes); };
  for_each_position<0, Shape::rank - 1>(shape, copy_row, out, in);
}

} // namespace detail

/// out[i...] = in[i...], for any element type; `in` broadcasts as in `map`. The two must not overlap. A transposition
/// is fastest when the last axis has stride 1 in `out` and the one before it has stride 1 in `in`.
template <class Out, class In> INGOT_INLINE void copy(Out out, In in) {
  using Element = typename Out::Element;
  static_assert(detail::is_same<Element, typename In::Element>, "copy does not convert; use map");
  constexpr int rank = Out::rank < 2 ? 2 : Out::rank;
  const auto shape = detail::padded_shape(out, detail::IndicesBelow<rank>{});
  const auto to = detail::cursor<rank>(out);
  const auto from = detail::cursor<rank>(in);

  constexpr bool contiguous =
      is_fixed_at<typename decltype(to)::ColumnStride, 1> && is_fixed_at<typename decltype(from)::ColumnStride, 1>;
  constexpr bool few_floats = detail::is_same<Element, float> && bound_of<decltype(get<-1>(shape))> <= 32 * simd::lanes;
  if constexpr (contiguous && !few_floats) {
    detail::copy_rows(shape, to, from);
  } else {
    map<detail::Unchanged<Element>>(out, in);
  }
}

template <class Out, class In> INGOT_INLINE void copy(Serial, Out out, In in) { copy(out, in); }

template <class Out, class In> INGOT_NOINLINE void copy(OutOfLine, Out out, In in) { copy(out, in); }

/// The same, shared among threads along the first axis.
template <class Out, class In> void copy(const Executor& executor, Out out, In in) {
  if constexpr (detail::is_same<typename Out::Element, float>) {
    map<detail::Unchanged<float>>(executor, out, in);
  } else {
    copy(out, in);
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
