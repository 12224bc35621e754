// Linear resizing of int8 values, with the tensors and the tables of `resample`.
#ifndef INGOT_KERNELS_INTEGER_RESAMPLE_HPP
#define INGOT_KERNELS_INTEGER_RESAMPLE_HPP

#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/vision/resample.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Some channels of some neighbouring output columns. Two input rows are resized for them at a time, and serve all the
/// output rows between them.
struct BlendedStrip {
  static constexpr Index capacity = 64 * simd::lanes;
  Index left, width;
  Index channel, channels;
};

/// Writes [width, channels] floats, and may write up to a vector more.
template <class In, class Columns>
INGOT_INLINE void blend_columns(In in, const int8_t* row, Columns columns, BlendedStrip strip, int32_t zero,
                                float* to) {
  constexpr Index taps = bound_of<decltype(columns.count)>;
  for (Index x = strip.left; x < strip.left + strip.width; ++x, to += strip.channels) {
    const int8_t* first = row + columns.indices[taps * x] * stride<2>(in) + strip.channel;
    const int8_t* last = row + columns.indices[taps * x + taps - 1] * stride<2>(in) + strip.channel;
    const float first_weight = columns.weights[taps * x];
    const float last_weight = taps > 1 ? columns.weights[taps * x + taps - 1] : 0;
    if constexpr (bound_of<ExtentOf<3, In>> < smaller(simd::lanes, 4)) {
      for (Index i = 0; i < extent<3>(in); ++i)
        to[i] = float(first[i] - zero) * first_weight + float(last[i] - zero) * last_weight;
    } else {
      simd::for_each_vector(strip.channels, [&](Index i, auto count) INGOT_INLINE_LAMBDA {
        const simd::Vec a = simd::to_floats(simd::load_int8(first + i, count) - simd::Ints(zero));
        const simd::Vec b = simd::to_floats(simd::load_int8(last + i, count) - simd::Ints(zero));
        simd::store(to + i, simd::fma(a, first_weight, b * last_weight));
      });
    }
  }
}

/// For the output rows from `first` on, of the image that `in` and `out` start at.
template <class In, class Rows, class Columns, class Out>
INGOT_INLINE void blend_strip(In in, Rows rows, Columns columns, Out out, BlendedStrip strip, Index first, Index count,
                              Summand input, OutputQuantization quantization) {
  constexpr Index taps = bound_of<decltype(rows.count)>;
  // The two rows of an output are the same or neighbours, so even and odd ones each need one place.
  float resized[2][BlendedStrip::capacity + simd::lanes];
  Index held[2] = {-1, -1};
  const bool joins_pixels = stride<2>(out) == strip.channels;
  const Index runs = joins_pixels ? 1 : strip.width;
  const Index run_length = joins_pixels ? strip.width * strip.channels : strip.channels;

  for (Index y = first; y < first + count; ++y) {
    for (Index t = 0; t < taps; ++t) {
      const Index row = rows.indices[taps * y + t];
      if (held[row % 2] != row)
        blend_columns(in, in.data + row * stride<1>(in), columns, strip, input.zero, resized[row % 2]);
      held[row % 2] = row;
    }
    const float* above = resized[rows.indices[taps * y] % 2];
    const float* below = resized[rows.indices[taps * y + taps - 1] % 2];
    const simd::Vec upper_weight = rows.weights[taps * y] * input.factor;
    const simd::Vec lower_weight = taps > 1 ? rows.weights[taps * y + taps - 1] * input.factor : 0;
    int8_t* to = out.data + y * stride<1>(out) + strip.left * stride<2>(out) + strip.channel;
    for (Index run = 0; run < runs; ++run, above += run_length, below += run_length) {
      simd::for_each_vector(run_length, [&](Index i, auto lanes) INGOT_INLINE_LAMBDA {
        const simd::Vec blend =
            simd::fma(simd::load(above + i, lanes), upper_weight, simd::load(below + i, lanes) * lower_weight);
        simd::store_int8(to + run * stride<2>(out) + i, quantization.quantize(blend), lanes);
      });
    }
  }
}

} // namespace detail

/// Blends (in - zero) * factor. Each axis has one tap, or two that are the same or neighbours.
template <class Threads, class In, Index RowTaps, Index ColumnTaps, class Out>
INGOT_NOINLINE void integer_resample(const Threads& threads, In in, Taps<float, Fixed<RowTaps>> rows,
                                     Taps<float, Fixed<ColumnTaps>> columns, Out out, Summand input,
                                     OutputQuantization quantization) {
  static_assert(RowTaps <= 2 && ColumnTaps <= 2, "only linear resizing has an integer kernel");
  constexpr Index capacity = detail::BlendedStrip::capacity;
  detail::for_each_band(threads, out, [&](Index n, Index first, Index count) {
    const In image{in.data + n * stride<0>(in), in.shape, in.strides};
    const Out result{out.data + n * stride<0>(out), out.shape, out.strides};
    for (Index channel = 0; channel < extent<3>(out); channel += capacity) {
      const Index channels = detail::smaller(capacity, extent<3>(out) - channel);
      for (Index left = 0; left < extent<2>(out); left += capacity / channels) {
        const Index width = detail::smaller(capacity / channels, extent<2>(out) - left);
        detail::blend_strip(image, rows, columns, result, {left, width, channel, channels}, first, count, input,
                            quantization);
      }
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
