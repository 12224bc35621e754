// The fast Fourier transform of any length, in Stockham's arrangement, which needs no reordering.
//
// Several signals are interleaved in scratch memory, with real and imaginary parts apart. Then every butterfly of a
// stage runs on whole vectors with one twiddle factor for all lanes.
#ifndef INGOT_KERNELS_SIGNAL_FFT_HPP
#define INGOT_KERNELS_SIGNAL_FFT_HPP

#include "ingot/core/view.hpp"
#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail::fourier {

template <class T> struct Lanes {
  using Number = T;
  static constexpr Index count = 1;
  INGOT_INLINE static T load(const T* from, Index) { return *from; }
  INGOT_INLINE static void store(T* to, T x, Index) { *to = x; }
  template <class Body> INGOT_INLINE static void for_each(Index size, Body body) {
    for (Index i = 0; i < size; ++i) body(i, Fixed<1>{});
  }
};

template <> struct Lanes<float> {
  using Number = simd::Vec;
  static constexpr Index count = simd::lanes;
  template <class Count> INGOT_INLINE static Number load(const float* from, Count n) { return simd::load(from, n); }
  template <class Count> INGOT_INLINE static void store(float* to, Number x, Count n) { simd::store(to, x, n); }
  template <class Body> INGOT_INLINE static void for_each(Index size, Body body) { simd::for_each_vector(size, body); }
};

template <class N> struct Point {
  N re;
  N im;
};

template <class N> INGOT_INLINE Point<N> operator+(Point<N> a, Point<N> b) { return {a.re + b.re, a.im + b.im}; }
template <class N> INGOT_INLINE Point<N> operator-(Point<N> a, Point<N> b) { return {a.re - b.re, a.im - b.im}; }
template <class N> INGOT_INLINE Point<N> quarter_turn_back(Point<N> a) { return {a.im, -a.re}; }
template <class N, class T> INGOT_INLINE Point<N> turned(Point<N> a, Point<T> by) {
  return {a.re * by.re - a.im * by.im, a.re * by.im + a.im * by.re};
}

template <class T> struct Planes {
  T* re;
  T* im;

  template <class Count> INGOT_INLINE Point<typename Lanes<T>::Number> load(Index i, Count count) const {
    return {Lanes<T>::load(re + i, count), Lanes<T>::load(im + i, count)};
  }
  template <class N, class Count> INGOT_INLINE void store(Index i, Point<N> x, Count count) const {
    Lanes<T>::store(re + i, x.re, count);
    Lanes<T>::store(im + i, x.im, count);
  }
  INGOT_INLINE Point<T> operator[](Index i) const { return {re[i], im[i]}; }
};

/// Every `step`th entry of the table of roots of unity.
template <class T> struct Roots {
  const T* table;
  Index step;

  INGOT_INLINE Point<T> operator[](Index k) const { return {table[2 * k * step], table[2 * k * step + 1]}; }
};

/// Each stage splits transforms of `radix` * `rest` points into `radix` of `rest` points. A point is `run` elements.
template <class T> void split_in_four(Planes<T> to, Planes<T> from, Index rest, Index run, Roots<T> roots) {
  for (Index j = 0; j < rest; ++j) {
    const Point<T> turns[] = {roots[j], roots[2 * j], roots[3 * j]};
    Lanes<T>::for_each(run, [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      const auto in = [&](Index k) INGOT_INLINE_LAMBDA { return from.load((j + k * rest) * run + i, count); };
      const auto a = in(0), b = in(1), c = in(2), d = in(3);
      const auto across = quarter_turn_back(b - d);
      const Index first = 4 * j * run + i;
      to.store(first, (a + c) + (b + d), count);
      to.store(first + run, turned((a - c) + across, turns[0]), count);
      to.store(first + 2 * run, turned((a + c) - (b + d), turns[1]), count);
      to.store(first + 3 * run, turned((a - c) - across, turns[2]), count);
    });
  }
}

template <class T> void split_in(Index radix, Planes<T> to, Planes<T> from, Index rest, Index run, Roots<T> roots) {
  for (Index j = 0; j < rest; ++j) {
    for (Index part = 0; part < radix; ++part) {
      Lanes<T>::for_each(run, [&](Index i, auto count) INGOT_INLINE_LAMBDA {
        auto sum = from.load(j * run + i, count);
        for (Index k = 1, angle = part; k < radix; ++k, angle += part) {
          angle -= angle >= radix ? radix : 0;
          sum = sum + turned(from.load((j + k * rest) * run + i, count), roots[angle * rest]);
        }
        to.store((radix * j + part) * run + i, turned(sum, roots[j * part]), count);
      });
    }
  }
}

constexpr Index next_radix(Index points) {
  if (points % 4 == 0) return 4;
  Index radix = 2;
  while (points % radix != 0) ++radix;
  return radix;
}

/// Transforms `width` interleaved signals, and tells in which of the two buffers the result is.
template <class T> Planes<T> transform(Planes<T> from, Planes<T> to, Index points, Index width, Roots<T> roots) {
  for (Index run = width; points > 1;) {
    const Index radix = next_radix(points);
    points /= radix;
    if (radix == 4) {
      split_in_four(to, from, points, run, roots);
    } else {
      split_in(radix, to, from, points, run, roots);
    }
    run *= radix;
    roots.step *= radix;
    const Planes<T> spare = from;
    from = to;
    to = spare;
  }
  return from;
}

/// The spectrum of 2 * `points` real samples, from that of their pairs taken as complex numbers.
template <class T>
INGOT_INLINE void untangle(T* out, Index bins, Planes<T> pairs, Index points, Index width, Roots<T> roots) {
  for (Index k = 0; 2 * k <= points; ++k) {
    const Point<T> a = pairs[k * width];
    const Point<T> b = pairs[(k == 0 ? 0 : points - k) * width];
    const Point<T> even{T(0.5) * (a.re + b.re), T(0.5) * (a.im - b.im)};
    const Point<T> odd = turned(Point<T>{T(0.5) * (a.im + b.im), T(0.5) * (b.re - a.re)}, roots[k]);
    out[2 * k] = even.re + odd.re;
    out[2 * k + 1] = even.im + odd.im;
    out[2 * (points - k)] = even.re - odd.re;
    out[2 * (points - k) + 1] = odd.im - even.im;
  }
  for (Index k = points + 1; k < bins; ++k) {
    out[2 * k] = out[2 * (2 * points - k)];
    out[2 * k + 1] = -out[2 * (2 * points - k) + 1];
  }
}

template <class T>
INGOT_NOINLINE void transform_signals(T* out, const T* in, Index signals, Index length, Index parts, Index bins,
                                      const T* table, T* scratch) {
  const bool paired = parts == 1 && length % 2 == 0;
  const Index points = paired ? length / 2 : length;
  const Index numbers_per_point = paired ? 2 : parts;

  for (Index first = 0; first < signals; first += Lanes<T>::count) {
    const Index width = smaller(Lanes<T>::count, signals - first);
    const Index size = points * width;
    const Planes<T> samples{scratch, scratch + size};
    for (Index signal = 0; signal < width; ++signal) {
      const T* from = in + (first + signal) * length * parts;
      for (Index k = 0; k < points; ++k, from += numbers_per_point) {
        samples.re[k * width + signal] = from[0];
        samples.im[k * width + signal] = numbers_per_point == 2 ? from[1] : T(0);
      }
    }

    const Planes<T> spare{scratch + 2 * size, scratch + 3 * size};
    const Planes<T> spectra = transform(samples, spare, points, width, Roots<T>{table, paired ? 2 : 1});

    for (Index signal = 0; signal < width; ++signal) {
      T* to = out + (first + signal) * bins * 2;
      const Planes<T> spectrum{spectra.re + signal, spectra.im + signal};
      if (paired) {
        untangle(to, bins, spectrum, points, width, Roots<T>{table, 1});
        continue;
      }
      for (Index k = 0; k < bins; ++k) {
        to[2 * k] = spectrum.re[k * width];
        to[2 * k + 1] = spectrum.im[k * width];
      }
    }
  }
}

} // namespace detail::fourier

/// The forward transform of the floats or doubles `x` [signals, length, 1 or 2] into `out` [signals, bins, 2], where
/// there are from length / 2 + 1 to length bins. The time grows with the sum of the length's prime factors.
///
/// `roots` [length, 2] holds e^(-2 pi i k / length). `scratch` has room for 4 * length elements for each signal, up to
/// 16 signals of floats or one of doubles; real signals of even length need half of that.
template <class In, class Table, class Out> INGOT_INLINE void fft(In x, Table roots, Out out, void* scratch) {
  using T = typename Out::Element;
  detail::fourier::transform_signals<T>(out.data, x.data, extent<0>(x), extent<1>(x), extent<2>(x), extent<1>(out),
                                        roots.data, static_cast<T*>(scratch));
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
