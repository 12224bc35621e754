// Resizing two neighbouring axes by tables that say which inputs each output reads.
//
// Tensors are [outer, rows, columns, inner], and their last axis has stride 1. The tables are trusted.
#ifndef INGOT_KERNELS_VISION_RESAMPLE_HPP
#define INGOT_KERNELS_VISION_RESAMPLE_HPP

#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Output o of an axis is the sum, over t below `count`, of weights[o * count + t] times input indices[o * count + t].
template <class T, class Count> struct Taps {
  const int32_t* indices;
  const T* weights;
  Count count;
};

template <class T, class Count>
INGOT_INLINE constexpr Taps<T, Count> taps(const int32_t* indices, const T* weights, Count count) {
  return {indices, weights, count};
}

namespace detail {

/// Calls body(image, row, count) on bands of rows that cover `out`.
template <class Threads, class Out, class Body>
INGOT_INLINE void for_each_band(const Threads& threads, Out out, Body body) {
  const Index rows = extent<1>(out);
  const Index grain = grain_for(extent<2>(out) * extent<3>(out));
  for_each_piece(threads, extent<0>(out) * rows, grain, [&](Index start, Index count) {
    for (Index at = start; at < start + count;) {
      const Index band = smaller(rows - at % rows, start + count - at);
      body(at / rows, at % rows, band);
      at += band;
    }
  });
}

template <class In, class T, class Rows, class Columns>
INGOT_INLINE void blend_pixel(In in, const T* image, Rows rows, Index y, Columns columns, Index x, T* to) {
  const auto count = rows.count * columns.count;
  const auto source = [&](Index t) INGOT_INLINE_LAMBDA {
    return image + rows.indices[y * rows.count + t / columns.count] * stride<1>(in) +
           columns.indices[x * columns.count + t % columns.count] * stride<2>(in);
  };
  const auto weight = [&](Index t) INGOT_INLINE_LAMBDA {
    return rows.weights[y * rows.count + t / columns.count] * columns.weights[x * columns.count + t % columns.count];
  };
  if constexpr (is_fixed<decltype(count)> && bound_of<decltype(count)> <= 4) {
    constexpr Index few = bound_of<decltype(count)>;
    const T* sources[few];
    T weights[few];
    INGOT_UNROLL
    for (Index t = 0; t < few; ++t) {
      sources[t] = source(t);
      weights[t] = weight(t);
    }
    for_each_pack<T>(extent<3>(in), [&](Index i, auto pack) INGOT_INLINE_LAMBDA {
      auto sum = pack.load(sources[0] + i) * weights[0];
      INGOT_UNROLL
      for (Index t = 1; t < few; ++t) sum += pack.load(sources[t] + i) * weights[t];
      pack.store(to + i, sum);
    });
  } else {
    for_each_pack<T>(extent<3>(in), [&](Index i, auto pack) INGOT_INLINE_LAMBDA {
      typename decltype(pack)::Unit sum = T(0);
      for (Index t = 0; t < count; ++t) sum += pack.load(source(t) + i) * weight(t);
      pack.store(to + i, sum);
    });
  }
}

/// With too few channels for a vector, the vectors run along the rows instead: two input rows are resized, a strip at
/// a time, and serve all the output rows between them.
template <class In, class Out, class Rows, class Columns>
INGOT_INLINE void blend_strips(In in, const float* image, Rows rows, Columns columns, Out out, float* result,
                               Index first, Index count) {
  constexpr Index inner = bound_of<ExtentOf<3, In>>;
  constexpr Index strip = 256 / inner;
  float resized[2][strip * inner];
  for (Index left = 0; left < extent<2>(out); left += strip) {
    const Index width = smaller(strip, extent<2>(out) - left);
    Index held[2] = {-1, -1};
    // The two rows of an output are the same or neighbours, so even and odd ones each need one place.
    const auto resized_row = [&](Index row) {
      float* to = resized[row % 2];
      if (held[row % 2] == row) return to;
      held[row % 2] = row;
      const float* from = image + row * stride<1>(in);
      for (Index x = 0; x < width; ++x) {
        const int32_t* indices = columns.indices + 2 * (left + x);
        const float* weights = columns.weights + 2 * (left + x);
        for (Index i = 0; i < inner; ++i) {
          to[x * inner + i] =
              from[indices[0] * stride<2>(in) + i] * weights[0] + from[indices[1] * stride<2>(in) + i] * weights[1];
        }
      }
      return to;
    };
    for (Index y = first; y < first + count; ++y) {
      const float* above = resized_row(rows.indices[2 * y]);
      const float* below = resized_row(rows.indices[2 * y + 1]);
      const simd::Vec upper_weight = rows.weights[2 * y];
      const simd::Vec lower_weight = rows.weights[2 * y + 1];
      float* to = result + y * stride<1>(out) + left * inner;
      for_each_pack<float>(width * inner, [&](Index i, auto pack) INGOT_INLINE_LAMBDA {
        pack.store(to + i, pack.load(above + i) * upper_weight + pack.load(below + i) * lower_weight);
      });
    }
  }
}

} // namespace detail

/// out[n, y, x, i] = in[n, rows[y], columns[x], i], for any element type.
template <class Threads, class In, class Out>
INGOT_NOINLINE void resample(const Threads& threads, In in, const int32_t* rows, const int32_t* columns, Out out) {
  constexpr bool narrow = bound_of<ExtentOf<3, Out>> < simd::lanes;
  detail::for_each_band(threads, out, [&](Index n, Index first, Index count) {
    for (Index y = first; y < first + count; ++y) {
      const auto* from = in.data + n * stride<0>(in) + rows[y] * stride<1>(in);
      auto* to = out.data + n * stride<0>(out) + y * stride<1>(out);
      if (narrow && stride<2>(out) == extent<3>(out) && y > first && rows[y] == rows[y - 1]) {
        detail::copy_run(to, to - stride<1>(out), extent<2>(out) * extent<3>(out));
        continue;
      }
      for (Index x = 0; x < extent<2>(out); ++x) {
        detail::copy_run(to + x * stride<2>(out), from + columns[x] * stride<2>(in), extent<3>(out));
      }
    }
  });
}

/// Weighted sums, of floats or doubles. Where both axes have two taps, those of a row are the same or neighbours.
template <class Threads, class In, class T, class RowTaps, class ColumnTaps, class Out>
INGOT_NOINLINE void resample(const Threads& threads, In in, Taps<T, RowTaps> rows, Taps<T, ColumnTaps> columns,
                             Out out) {
  using Inner = ExtentOf<3, Out>;
  constexpr bool by_strips = detail::is_same<T, float> && is_fixed_at<RowTaps, 2> && is_fixed_at<ColumnTaps, 2> &&
                             is_fixed<Inner> && bound_of<Inner> < detail::smaller(simd::lanes, 4);
  detail::for_each_band(threads, out, [&](Index n, Index first, Index count) {
    const T* image = in.data + n * stride<0>(in);
    T* result = out.data + n * stride<0>(out);
    if constexpr (by_strips) {
      if (stride<2>(out) == extent<3>(out)) {
        return detail::blend_strips(in, image, rows, columns, out, result, first, count);
      }
    }
    for (Index y = first; y < first + count; ++y) {
      for (Index x = 0; x < extent<2>(out); ++x) {
        detail::blend_pixel(in, image, rows, y, columns, x, result + y * stride<1>(out) + x * stride<2>(out));
      }
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
