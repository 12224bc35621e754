// The layers of a quantised model that have no weights: int8 in, int8 out.
#ifndef INGOT_KERNELS_INTEGER_OPS_HPP
#define INGOT_KERNELS_INTEGER_OPS_HPP

#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/window/geometry.hpp"
#include "ingot/simd/bytes.hpp"
#include "ingot/simd/math.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class Divisor : bool {
  in_scale,    ///< The scale has the divisor in it.
  taps_inside, ///< The number of taps that fall inside the input.
};

/// An average is the sum of (input - zero) times `scale`, over its divisor.
struct Averaging {
  int32_t zero;
  float scale;
  Divisor divisor = Divisor::taps_inside;
};

/// e^(-n * scale) for n from 0 to 255. Vector units compute them faster than they look them up.
struct Exponentials {
  float scale;
  const float* table;

  INGOT_INLINE simd::Vec operator()(simd::Ints n) const {
#if INGOT_LANES > 1
    return simd::exp_weight(simd::to_floats(n) * -scale);
#else
    return table[n];
#endif
  }
};

namespace detail {

/// Stores reduce(for_each_tap, taps) for each vector of channels of each output pixel.
template <class Reduce>
INGOT_INLINE void pool_int8(const PlaneGeometry& geometry, const int8_t* in, int8_t* out, Reduce reduce) {
  const Index row_step = geometry.y.dilation * geometry.y.input_stride;
  const Index tap_step = geometry.x.dilation * geometry.x.input_stride;
  for (Index line = 0; line < geometry.batch * geometry.y.outputs; ++line) {
    const Index y = line % geometry.y.outputs;
    const TapRange rows = geometry.y.inside(y);
    const Index line_start =
        line / geometry.y.outputs * geometry.batch_stride + geometry.y.start(y) * geometry.y.input_stride;
    for (Index x = 0; x < geometry.x.outputs; ++x, out += geometry.output_stride) {
      const TapRange columns = geometry.x.inside(x);
      const Index start = line_start + geometry.x.start(x) * geometry.x.input_stride;
      const Index taps = (rows.end - rows.first) * (columns.end - columns.first);
      for (Index channel = 0; channel < geometry.channels; channel += simd::lanes) {
        with_lanes(geometry.channels - channel, [&](auto count) INGOT_INLINE_LAMBDA {
          const auto for_each_tap = [&](auto take) INGOT_INLINE_LAMBDA {
            for (Index row = rows.first; row < rows.end; ++row) {
              for (Index column = columns.first; column < columns.end; ++column) {
                take(simd::load_int8(in + (start + row * row_step + column * tap_step + channel), count));
              }
            }
          };
          simd::store_int8(out + channel, reduce(for_each_tap, taps), count);
        });
      }
    }
  }
}

} // namespace detail

// The pools take [batch, height, width, channels] with adjacent channels. The pixels of `out` are evenly spaced.

template <class In, class W, class Out> INGOT_NOINLINE void integer_max_pool(In in, W window, Out out) {
  const auto largest = [](auto for_each_tap, Index /*taps*/) INGOT_INLINE_LAMBDA {
    simd::Ints result(-128);
    for_each_tap([&](simd::Ints values) INGOT_INLINE_LAMBDA { result = simd::max_ints(result, values); });
    return result;
  };
  detail::pool_int8(detail::plane_geometry_of(in, window, out), in.data, out.data, largest);
}

template <class In, class W, class Out>
INGOT_NOINLINE void integer_average_pool(In in, Averaging averaging, W window, Out out,
                                         OutputQuantization quantization) {
  const auto average = [&](auto for_each_tap, Index taps) INGOT_INLINE_LAMBDA {
    simd::Ints sum(-averaging.zero * int32_t(taps));
    for_each_tap([&](simd::Ints values) INGOT_INLINE_LAMBDA { sum = sum + values; });
    const bool divides = averaging.divisor != Divisor::in_scale && taps > 0;
    const float factor = divides ? averaging.scale / float(taps) : averaging.scale;
    return quantization.quantize(simd::to_floats(sum) * factor);
  };
  detail::pool_int8(detail::plane_geometry_of(in, window, out), in.data, out.data, average);
}

/// Adds the rows of `in` to a sum for each column. `out` may be `sums`.
template <class In> INGOT_NOINLINE void add_pixels(const int32_t* sums, In in, int32_t* out) {
  for (Index column = 0; column < extent<1>(in); ++column) {
    int32_t sum = sums[column];
    for (Index row = 0; row < extent<0>(in); ++row) sum += in.data[row * stride<0>(in) + column];
    out[column] = sum;
  }
}

// The rest take [rows, columns] with adjacent columns, and `out` may be an input.

/// Replaces each byte, of either signedness, by the entry of `table` that its bits number.
template <class In, class T, class Out> INGOT_NOINLINE void look_up(In in, const T* table, Out out) {
  for (Index row = 0; row < extent<0>(out); ++row) {
    simd::look_up(at<uint8_t>(out.data + row * stride<0>(out), 0), at<uint8_t>(in.data + row * stride<0>(in), 0),
                  extent<1>(out), at<uint8_t>(table, 0));
  }
}

/// Softmax along each row, times `scale`.
template <class In, class Out>
INGOT_NOINLINE void integer_softmax(In in, Exponentials exponentials, float scale, Out out,
                                    OutputQuantization quantization) {
  for (Index row = 0; row < extent<0>(out); ++row) {
    const int8_t* from = in.data + row * stride<0>(in);
    int8_t* to = out.data + row * stride<0>(out);
    simd::Vec highest = -128.0F;
    simd::for_each_vector(extent<1>(out), [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      highest =
          simd::at_least(highest, simd::keep_first(simd::to_floats(simd::load_int8(from + i, count)), count, -128.0F));
    });
    const simd::Ints largest(int32_t(simd::max_lanes(highest)));
    const auto weights = [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      return exponentials(simd::max_ints(largest - simd::load_int8(from + i, count), simd::Ints(0)));
    };
    simd::Vec total = 0.0F;
    simd::for_each_vector(extent<1>(out), [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      total += simd::keep_first(weights(i, count), count, 0.0F);
    });
    const float factor = scale / simd::sum_lanes(total);
    simd::for_each_vector(extent<1>(out), [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      simd::store_int8(to + i, quantization.quantize(weights(i, count) * factor), count);
    });
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
