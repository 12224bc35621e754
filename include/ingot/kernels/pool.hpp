// Pooling over [batch, space..., channels] views whose channels are adjacent. Padding takes no part in any result.
#ifndef INGOT_KERNELS_POOL_HPP
#define INGOT_KERNELS_POOL_HPP

#include <math.h>

#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/window/channelwise.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

struct MaxPooling : Unscaled {
  static constexpr int pixels_at_once = 4;
  template <class Count> INGOT_INLINE static simd::Vec start(Index, Count) { return -simd::infinity(); }
  template <class Count> INGOT_INLINE static auto at_tap(Index, Index, Count) {
    return [](simd::Vec largest, simd::Vec x) INGOT_INLINE_LAMBDA { return simd::max(largest, x); };
  }
};

struct SumPooling : Unscaled {
  static constexpr int pixels_at_once = 4;
  template <class Count> INGOT_INLINE static simd::Vec start(Index, Count) { return simd::zero(); }
  template <class Count> INGOT_INLINE static auto at_tap(Index, Index, Count) {
    return [](simd::Vec sum, simd::Vec x) INGOT_INLINE_LAMBDA { return sum + x; };
  }
};

struct AveragePooling : SumPooling {
  INGOT_INLINE static auto scale(Index taps) {
    const float factor = 1.0F / float(larger(taps, 1));
    return [factor](simd::Vec sum) INGOT_INLINE_LAMBDA { return sum * factor; };
  }
};

/// The maximum of no numbers, for floating-point types and 8-bit integers.
template <class T> constexpr T lowest_pooled() {
  if constexpr (sizeof(T) == 1) {
    return T(is_same<T, uint8_t> ? 0 : INT8_MIN);
  } else {
    return T(-scalar::infinity<float>());
  }
}

template <class T> constexpr bool beats(T x, T largest) {
  return x > largest || (scalar::is_nan(x) && !scalar::is_nan(largest)); // The first NaN wins.
}

/// Out of line because GCC 12.2, tuned for Intel's AVX-512, copies a known {1, 1, 0, 0} as {1, 1, 1, 1}.
INGOT_NOINLINE inline Geometry with_positions_as_offsets(const Geometry& geometry) {
  Geometry numbered = geometry;
  numbered.axes[0].input_stride = 0;
  for (Index axis = window_axes - 1, pixels = 1; axis > 0; pixels *= numbered.axes[axis--].inputs) {
    numbered.axes[axis].input_stride = pixels;
  }
  return numbered;
}

template <class Pooling, class Threads, class In, class W, class Out, class Epilogue>
INGOT_INLINE void pool([[maybe_unused]] const Threads& threads, In in, W window, Out out,
                       [[maybe_unused]] Epilogue epilogue) {
  using T = typename Out::Element;
  const Geometry geometry = geometry_of(in, window, out);
  if constexpr (is_same<T, float>) {
    fold_windows<channelwise_work<W, Out>()>(threads, geometry, in, Pooling{}, out, epilogue);
  } else {
    static_assert(is_same<Epilogue, NoEpilogue>, "only floats take an epilogue");
    if (element_count(out) == 0) return;
    constexpr bool maximum = is_same<Pooling, MaxPooling>;
    for_each_pixel(geometry, [&](const Region& region, const Pixel& pixel) {
      T* INGOT_RESTRICT results = out.data + pixel.output;
      for (Index c = 0; c < extent<-1>(out); ++c) results[c] = maximum ? lowest_pooled<T>() : T(0);
      region.for_each_tap([&](Index input, Index /*tap*/) {
        const T* INGOT_RESTRICT x = in.data + pixel.input + input;
        for (Index c = 0; c < extent<-1>(out); ++c) {
          results[c] = maximum ? (beats(x[c], results[c]) ? x[c] : results[c]) : T(results[c] + x[c]);
        }
      });
      if constexpr (is_same<Pooling, AveragePooling>) {
        for (Index c = 0; c < extent<-1>(out); ++c) results[c] /= T(larger(region.tap_count(), 1));
      }
    });
  }
}

} // namespace detail

/// For floats, doubles and 8-bit integers. A NaN in a window is its maximum.
template <class Threads, class In, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void max_pool(const Threads& threads, In in, W window, Out out, Epilogue epilogue = {}) {
  detail::pool<detail::MaxPooling>(threads, in, window, out, epilogue);
}

/// For floats and doubles.
template <class Threads, class In, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void sum_pool(const Threads& threads, In in, W window, Out out, Epilogue epilogue = {}) {
  detail::pool<detail::SumPooling>(threads, in, window, out, epilogue);
}

/// For floats and doubles. Each sum is divided by the number of its taps that lie inside the input.
template <class Threads, class In, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void average_pool(const Threads& threads, In in, W window, Out out, Epilogue epilogue = {}) {
  detail::pool<detail::AveragePooling>(threads, in, window, out, epilogue);
}

/// Writes, as int64_t, where each window's first maximum lies: its row-major position among the pixels of its image,
/// or -1 for a window that lies wholly in the padding.
template <class In, class W, class Out> INGOT_NOINLINE void arg_max_pool(In in, W window, Out out) {
  if (element_count(out) == 0) return;
  const detail::Geometry geometry = detail::geometry_of(in, window, out);
  // A second walk keeps step with the first.
  const detail::Geometry numbered = detail::with_positions_as_offsets(geometry);

  for (detail::Regions regions(geometry), positions(numbered); regions.next() && positions.next();) {
    detail::PixelCursor cursor(*regions, 0, 1, 1);
    detail::PixelCursor position_cursor(*positions, 0, 1, 1);
    for (detail::Pixel pixel{}, position{}; cursor.take(&pixel, 1) > 0 && position_cursor.take(&position, 1) > 0;) {
      for (Index c = 0; c < extent<-1>(out); ++c) {
        typename In::Element largest{};
        Index winner = -1;
        regions->for_each_tap([&](Index input, Index tap) {
          const auto x = in.data[pixel.input + input + c];
          if (winner >= 0 && !detail::beats(x, largest)) return;
          largest = x;
          winner = tap;
        });
        out.data[pixel.output + c] = -1;
        positions->for_each_tap([&](Index offset, Index tap) {
          if (tap == winner) out.data[pixel.output + c] = position.input + offset;
        });
      }
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
