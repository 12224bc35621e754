// Reading an image between its pixels, at points that the data chooses.
#pragma once

#include "ingot/kernels/indexing/padding.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Numbered by how many pixels each reads along an axis.
enum class Interpolation { nearest = 1, linear = 2, cubic = 4 };

namespace detail {

/// The pixels that one point reads along one axis. One that lies in constant padding has a negative position.
template <class T, Interpolation How, Padding Kind> struct AxisTaps {
  static constexpr int count = int(How);
  Index positions[count];
  T weights[count];

  INGOT_INLINE AxisTaps(T coordinate, Index extent) {
    // Far enough out for any image, and safe to convert. NaN goes there too.
    constexpr T distant = T(1 << 29);
    const T kept = coordinate > -distant ? (coordinate < distant ? coordinate : distant) : -distant;
    Index first = Index(kept);
    first -= T(first) > kept ? 1 : 0;
    const T t = kept - T(first);
    if constexpr (How == Interpolation::nearest) {
      first += t > T(0.5) || (t == T(0.5) && first % 2 != 0) ? 1 : 0;
      weights[0] = 1;
    } else if constexpr (How == Interpolation::linear) {
      weights[0] = 1 - t;
      weights[1] = t;
    } else {
      // Keys' cubic convolution, with a = -0.75.
      constexpr T a = T(-0.75);
      const T u = 1 - t;
      weights[0] = a * t * u * u;
      weights[1] = ((a + 2) * t - (a + 3)) * t * t + 1;
      weights[2] = ((a + 2) * u - (a + 3)) * u * u + 1;
      weights[3] = a * u * t * t;
      first -= 1;
    }
    INGOT_UNROLL
    for (int i = 0; i < count; ++i) positions[i] = padded_source<Kind>(first + i, extent);
  }
};

/// The pixels that one point reads, and their weights.
template <class T, Interpolation How, Padding Kind, int Axes> struct PointTaps {
  static constexpr int capacity = 1 << (Axes * (int(How) / 2));
  Index offsets[capacity];
  T weights[capacity];
  int count = 0;

  /// Adds those along the axes of `image` from Axis on.
  template <int Axis, class Image> INGOT_INLINE void collect(Image image, const T* point, Index offset, T weight) {
    if constexpr (Axis > Axes) {
      offsets[count] = offset;
      weights[count++] = weight;
    } else {
      const AxisTaps<T, How, Kind> taps(point[Axes - Axis], extent<Axis>(image));
      for (int i = 0; i < taps.count; ++i) {
        if (Kind == Padding::constant && taps.positions[i] < 0) continue;
        collect<Axis + 1>(image, point, offset + taps.positions[i] * stride<Axis>(image), weight * taps.weights[i]);
      }
    }
  }
};

} // namespace detail

/// Samples `image`, [batch, space..., channels] of floats or doubles, at [batch, points, coordinates] into [batch,
/// points, channels]. Coordinates count pixels, and list the last axis of space first. Constant padding is zero. The
/// last axis of each view has stride 1.
template <Interpolation How, Padding Kind, class Threads, class Image, class Points, class Out>
INGOT_NOINLINE void sample(const Threads& threads, Image image, Points points, Out out) {
  using T = typename Out::Element;
  const Index count = extent<1>(out);
  const auto sample_point = [&](Index n, Index p) INGOT_INLINE_LAMBDA {
    detail::PointTaps<T, How, Kind, Image::rank - 2> taps;
    taps.template collect<1>(image, points.data + n * stride<0>(points) + p * stride<1>(points), n * stride<0>(image),
                             1);
    T* to = out.data + n * stride<0>(out) + p * stride<1>(out);
    detail::for_each_pack<T>(extent<2>(out), [&](Index i, auto pack) INGOT_INLINE_LAMBDA {
      typename decltype(pack)::Unit sum = T(0);
      for (int t = 0; t < taps.count; ++t) sum += pack.load(image.data + taps.offsets[t] + i) * taps.weights[t];
      pack.store(to + i, sum);
    });
  };
  const Index grain = detail::grain_for(extent<2>(out) * 4 + 32);
  detail::for_each_piece(threads, extent<0>(out) * count, grain, [&](Index start, Index size) {
    for (Index at = start; at < start + size; ++at) sample_point(at / count, at % count);
  });
}

} // namespace INGOT_ABI
} // namespace ingot
