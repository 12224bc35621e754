// Reading an image between its pixels, at points that the data chooses.
#ifndef INGOT_KERNELS_VISION_SAMPLE_HPP
#define INGOT_KERNELS_VISION_SAMPLE_HPP

#include "ingot/kernels/indexing/padding.hpp"
#include "ingot/kernels/indexing/runs.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Numbered by how many pixels each reads along an axis.
enum class Interpolation { nearest = 1, linear = 2, cubic = 4 };

namespace detail {

/// The coordinates of a few points, as pixels and the fractions beyond them. Splitting many at once keeps the slow
/// conversions away from the loads that wait for them.
template <class T, int Axes> struct SplitPoints {
  static constexpr Index capacity = 32;
  int32_t wholes[capacity * Axes];
  T fractions[capacity * Axes];

  template <class Stride> INGOT_INLINE SplitPoints(const T* points, Stride stride, Index count) {
    if (stride != Axes) {
      for (Index i = 0; i < count * Axes; ++i) fractions[i] = points[i / Axes * stride + i % Axes];
      points = fractions;
    }
    // Far enough out for any image, and safe to convert. NaN goes there too.
    constexpr T distant = T(1 << 29);
    if constexpr (is_same<T, float> && simd::lanes > 1) {
      simd::for_each_vector(count * Axes, [&](Index i, auto size) INGOT_INLINE_LAMBDA {
        const simd::Vec x = simd::load(points + i, size);
        const simd::Vec kept = simd::select(x > -distant, simd::at_most(x, distant), -distant);
        simd::store(wholes + i, simd::floor(kept));
        simd::store(fractions + i, kept - simd::floor(kept));
      });
    } else {
      for (Index i = 0; i < count * Axes; ++i) {
        const T kept = points[i] > -distant ? scalar::min(points[i], distant) : -distant;
        wholes[i] = int32_t(kept) - (T(int32_t(kept)) > kept ? 1 : 0);
        fractions[i] = kept - T(wholes[i]);
      }
    }
  }
};

/// The pixels that one point reads along one axis. One that lies in constant padding has a negative position.
template <class T, Interpolation How, Padding Kind> struct AxisTaps {
  static constexpr int count = int(How);
  Index positions[count];
  T weights[count];

  INGOT_INLINE AxisTaps(Index first, T t, Index extent) {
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

/// The pixels that one point reads, and their weights. One in constant padding is null.
template <class T, Interpolation How, Padding Kind, int Axes> struct PointTaps {
  static constexpr int count = 1 << (Axes * (int(How) / 2));
  const T* pixels[count];
  T weights[count];

  /// Fills in those along the axes of `image` from Axis on.
  template <int Axis, class Image>
  INGOT_INLINE void collect(Image image, const SplitPoints<T, Axes>& points, Index point, int number, const T* pixel,
                            T weight) {
    if constexpr (Axis > Axes) {
      pixels[number] = pixel;
      weights[number] = weight;
    } else {
      const Index at = point * Axes + Axes - Axis;
      const AxisTaps<T, How, Kind> taps(points.wholes[at], points.fractions[at], extent<Axis>(image));
      INGOT_UNROLL
      for (int i = 0; i < int(How); ++i) {
        const bool exists = Kind != Padding::constant || (pixel != nullptr && taps.positions[i] >= 0);
        collect<Axis + 1>(image, points, point, number * int(How) + i,
                          exists ? pixel + taps.positions[i] * stride<Axis>(image) : nullptr, weight * taps.weights[i]);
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
  const Index count = detail::larger(extent<1>(out), 1);
  using Split = detail::SplitPoints<T, Image::rank - 2>;
  const auto sample_point = [&](const T* pixels, const Split& split, Index point, T* to) INGOT_INLINE_LAMBDA {
    detail::PointTaps<T, How, Kind, Image::rank - 2> taps;
    taps.template collect<1>(image, split, point, 0, pixels, 1);
    detail::for_each_pack<T>(extent<2>(out), [&](Index i, auto pack) INGOT_INLINE_LAMBDA {
      typename decltype(pack)::Unit sum = T(0);
      INGOT_UNROLL
      for (int t = 0; t < taps.count; ++t) {
        if (Kind != Padding::constant || taps.pixels[t] != nullptr)
          sum += pack.load(taps.pixels[t] + i) * taps.weights[t];
      }
      pack.store(to + i, sum);
    });
  };
  const Index grain = detail::grain_for(extent<2>(out) * 4 + 32);
  detail::for_each_piece(threads, extent<0>(out) * extent<1>(out), grain, [&](Index start, Index size) {
    for (Index at = start; at < start + size;) {
      const Index n = at / count;
      const Index first = at % count;
      const Index few = detail::smaller(Split::capacity, detail::smaller(count - first, start + size - at));
      const Split split(points.data + n * stride<0>(points) + first * stride<1>(points), stride<1>(points), few);
      T* to = out.data + n * stride<0>(out) + first * stride<1>(out);
      for (Index p = 0; p < few; ++p)
        sample_point(image.data + n * stride<0>(image), split, p, to + p * stride<1>(out));
      at += few;
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
