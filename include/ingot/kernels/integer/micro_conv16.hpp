// Convolutions of int16 activations with int8 weights, for microcontrollers. As in micro_conv.hpp, the output may
// overlap inputs that are no longer needed. Each sum must fit 32 bits, though its parts may wrap around.
#ifndef INGOT_KERNELS_INTEGER_MICRO_CONV16_HPP
#define INGOT_KERNELS_INTEGER_MICRO_CONV16_HPP

#include "ingot/kernels/integer/micro_conv.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// A result is moved by `zero`, and cut to [lowest, highest].
struct OutputQuantization16 {
  int32_t zero;
  int32_t lowest = INT16_MIN;
  int32_t highest = INT16_MAX;

  constexpr bool has_full_range() const { return lowest == INT16_MIN && highest == INT16_MAX; }
  INGOT_INLINE int16_t clamp(int32_t value) const {
    return int16_t(value < lowest ? lowest : value > highest ? highest : value);
  }
  INGOT_INLINE int16_t of(int32_t sum, int32_t multiplier) const {
    return clamp(int32_t((int64_t(sum) * multiplier + 0x80000000LL) >> 32) + zero);
  }
};

namespace detail {

/// Where input k of the first of four patches lies, in the layout of simd::FilterPairs.
constexpr Index packed_position(Index k) { return k / 4 * 16 + k % 2 * 8 + k / 2 % 2; }

INGOT_NOINLINE inline void pack_patch16(const PlaneGeometry& geometry, const int16_t* in, PlanePosition at,
                                        int32_t zero, int16_t* patch) {
  const Index channels = geometry.channels;
  Index k = 0;
  for (Index row = 0, y = geometry.y.start(at.y); row < geometry.y.taps; ++row, y += geometry.y.dilation) {
    for (Index tap = 0, x = geometry.x.start(at.x); tap < geometry.x.taps; ++tap, x += geometry.x.dilation) {
      const Index end = k + channels;
      if (y < 0 || y >= geometry.y.inputs || x < 0 || x >= geometry.x.inputs) {
        for (; k < end; ++k) patch[packed_position(k)] = int16_t(zero);
        continue;
      }
      const int16_t* from =
          in + at.image * geometry.batch_stride + y * geometry.y.input_stride + x * geometry.x.input_stride;
      if (channels % 4 == 0) {
        for (int16_t* to = patch + 4 * k; k < end; k += 4, from += 4, to += 16)
          to[0] = from[0], to[8] = from[1], to[1] = from[2], to[9] = from[3];
      }
      for (; k < end; ++k) patch[packed_position(k)] = *from++;
    }
  }
}

/// The products of four patches with one filter.
INGOT_NOINLINE inline void multiply_patches16(const int16_t* patches, Index depth, const MicroFilters& filters,
                                              Index output, OutputQuantization16 quantization, int16_t* out,
                                              Index out_stride) {
  const auto bias = uint32_t(filters.biases[output]);
  uint32_t sums[simd::patch_count] = {bias, bias, bias, bias};
  const int8_t* filter = filters.weights + output * depth;
  for (const int8_t* end = filter + round_up(depth, 4); filter != end; filter += 4, patches += 16) {
    INGOT_UNROLL
    for (int i = 0; i < simd::patch_count; ++i) {
      const int16_t* x = patches + 2 * i;
      sums[i] += uint32_t(x[0] * filter[0] + x[8] * filter[1] + x[1] * filter[2] + x[9] * filter[3]);
    }
  }
  const int32_t multiplier = filters.multipliers[output * filters.multiplier_step];
  for (int i = 0; i < simd::patch_count; ++i) out[i * out_stride] = quantization.of(int32_t(sums[i]), multiplier);
}

INGOT_NOINLINE inline void convolve_micro16(const PlaneGeometry& geometry, const int16_t* in, int32_t zero,
                                            const MicroFilters& filters, simd::PairKernel pairs, int16_t* out,
                                            OutputQuantization16 quantization, void* scratch) {
  const Index depth = geometry.y.taps * geometry.x.taps * geometry.channels;
  const Index outputs = geometry.outputs;
  const Index paired = pairs != nullptr ? outputs / 2 * 2 : 0;
  auto* patches = static_cast<int16_t*>(scratch);
  int16_t* results = patches + simd::patch_count * round_up(depth, 4);
  memset(patches, 0, size_t(results - patches) * sizeof(int16_t));

  PlanePosition at;
  for (Index row = 0, rows = geometry.pixels(); row < rows; row += simd::patch_count) {
    const Index count = smaller(rows - row, simd::patch_count);
    for (Index i = 0; i < count; ++i, at.advance(geometry)) pack_patch16(geometry, in, at, zero, patches + 2 * i);

    int16_t* to = out + row * geometry.output_stride;
    const bool is_direct = count == simd::patch_count && quantization.has_full_range();
    int16_t* target = is_direct ? to : results;
    const Index stride = is_direct ? geometry.output_stride : outputs;
    if (paired > 0) {
      pairs({patches, filters.biases, filters.multipliers, filters.multiplier_step, quantization.zero, target,
             stride * Index{sizeof(int16_t)}, target + paired, filters.weights});
    }
    for (Index output = paired; output < outputs; ++output)
      multiply_patches16(patches, depth, filters, output, quantization, target + output, stride);
    for (Index i = 0; !is_direct && i < count; ++i, to += geometry.output_stride) {
      for (Index output = 0; output < outputs; ++output) to[output] = quantization.clamp(results[i * outputs + output]);
    }
  }
}

} // namespace detail

/// `in` and `out` are [batch, height, width, channels] with adjacent channels, and the pixels of `out` are evenly
/// spaced. There is one group. `scratch` has detail::micro_scratch_bytes16, aligned to 4.
template <class In, class W, class Out>
INGOT_NOINLINE void micro_conv16(In in, int32_t zero, const MicroFilters& filters, W window, Out out,
                                 OutputQuantization16 quantization, void* scratch) {
  const auto depth = get<0>(window.taps) * get<1>(window.taps) * extent<-1>(in);
  detail::convolve_micro16(detail::plane_geometry_of(in, window, out), in.data, zero, filters,
                           detail::pair_kernel<int16_t>(filters, depth), out.data, quantization, scratch);
}

template <class In, class W, class Out>
INGOT_NOINLINE void micro_depthwise16(In in, int32_t zero, const MicroDepthwiseFilters& filters, W window, Out out,
                                      OutputQuantization16 quantization) {
  MicroDepthwiseFilters tables = filters;
  const auto convolve = [&](const int16_t* source, const int8_t* weights, const auto& for_each_tap,
                            int16_t* to) INGOT_INLINE_LAMBDA {
    for (Index channel = 0; channel < extent<-1>(in); ++channel, ++source, ++weights) {
      int32_t sum = tables.biases[channel];
      for_each_tap(source, weights,
                   [&](const int16_t* x, const int8_t* w) INGOT_INLINE_LAMBDA { sum += (*x - zero) * *w; });
      to[channel] = quantization.of(sum, tables.multipliers[channel]);
    }
  };
  detail::for_each_depthwise_pixel(in, tables.weights, window, out, convolve);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
