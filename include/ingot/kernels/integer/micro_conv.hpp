// int8 convolutions and matrix products for microcontrollers: weights without padding, integer arithmetic alone, and
// little scratch. They finish one pixel after the other, so the output may overlap inputs that are no longer needed.
#ifndef INGOT_KERNELS_INTEGER_MICRO_CONV_HPP
#define INGOT_KERNELS_INTEGER_MICRO_CONV_HPP

#include "ingot/kernels/integer/layout.hpp"
#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/window/geometry.hpp"
#include "ingot/simd/micro.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// An output is (bias + the sum of products) * multiplier / 2^32.
struct MicroFilters {
  /// [outputs, taps, channels of a group], then zeros as far as detail::micro_grain demands.
  const int8_t* weights;
  const int32_t* biases; ///< They make up for the zero of the inputs too.
  const int32_t* multipliers;
  Index multiplier_step; ///< 0 where all outputs share one.
  Index groups = 1;
};

struct MicroDepthwiseFilters {
  const int8_t* weights; ///< [taps, channels]
  const int32_t* biases; ///< For products with (input - zero).
  const int32_t* multipliers;
};

/// Filters whose weights fit int8 only after one offset has been taken off them all.
template <class Filters> struct WithOffset : Filters {
  /// That offset, as a filter of its own: for each weight of one, padded like them, or if depthwise for each channel.
  const int8_t* offsets;
};

namespace detail {

static_assert(micro_pixels == simd::patch_count);

template <class Filters> inline constexpr bool has_offset = false;
template <class Filters> inline constexpr bool has_offset<WithOffset<Filters>> = true;

constexpr int32_t output_zero(const OutputQuantization& quantization) { return quantization.zero; }
constexpr int32_t output_zero(const Residual& residual) { return residual.quantization.zero; }

/// Moves the requantised results of one pixel, from `channel` on, to their place. `to` may be `from`.
INGOT_NOINLINE inline void finish_pixel(OutputQuantization quantization, Index /*row*/, Index /*channel*/,
                                        const int8_t* from, Index count, int8_t* to) {
  for (Index i = 0; i < count; ++i) to[i] = quantization.clamp(from[i]);
}

INGOT_NOINLINE inline void finish_pixel(const Residual& residual, Index row, Index channel, const int8_t* from,
                                        Index count, int8_t* to) {
  const Addition addition = residual.addition;
  const OutputQuantization quantization = residual.quantization;
  const int8_t* others = residual.others + row * residual.row_stride + channel;
  if (quantization.has_full_range()) {
    for (Index i = 0; i < count; ++i) to[i] = addition.of_one(from[i], others[i]);
  } else {
    for (Index i = 0; i < count; ++i) to[i] = addition.of_one(quantization.clamp(from[i]), others[i]);
  }
}

/// Whether requantised results are final.
constexpr bool is_finished(const OutputQuantization& quantization) { return quantization.has_full_range(); }
constexpr bool is_finished(const Residual&) { return false; }

/// Copies the inputs of one output pixel to `buffer`, with `zero` for the padding.
INGOT_NOINLINE inline void read_patch(const PlaneGeometry& geometry, const int8_t* image, Index channels,
                                      PlanePosition at, int32_t zero, int8_t* buffer) {
  const TapRange rows = geometry.y.inside(at.y);
  const TapRange columns = geometry.x.inside(at.x);
  const Index width = columns.end - columns.first;
  const Index buffer_row_step = geometry.x.taps * channels;
  if (width < geometry.x.taps || rows.end - rows.first < geometry.y.taps) {
    simd::fill_int8(buffer, zero, geometry.y.taps * buffer_row_step);
    if (width == 0) return;
  }
  const Index row_step = geometry.y.dilation * geometry.y.input_stride;
  const Index tap_step = geometry.x.dilation * geometry.x.input_stride;
  const Index channel_step = geometry.channel_stride;
  Index from = geometry.y.start(at.y) * geometry.y.input_stride + rows.first * row_step +
               geometry.x.start(at.x) * geometry.x.input_stride + columns.first * tap_step;
  Index to = rows.first * buffer_row_step + columns.first * channels;
  const Index end = rows.end * buffer_row_step;

  const auto read_planes = [&](auto planes) INGOT_INLINE_LAMBDA {
    for (; to < end; from += row_step, to += buffer_row_step) {
      Index source = from;
      for (int8_t *target = buffer + to, *stop = target + width * planes; target != stop;
           target += planes, source += tap_step) {
        if constexpr (is_fixed<decltype(planes)>) {
          INGOT_UNROLL
          for (Index plane = 0; plane < decltype(planes)::value; ++plane)
            target[plane] = image[source + plane * channel_step];
        } else {
          for (Index plane = 0; plane < planes; ++plane) target[plane] = image[source + plane * channel_step];
        }
      }
    }
  };
  if (channel_step != 1 && channels == 3) {
    read_planes(Fixed<3>{});
  } else if (channel_step != 1 && channels > 1) {
    read_planes(channels);
  } else if (constexpr Index three_colors = 9; tap_step == channels && width * channels == three_colors) {
    for (; to < end; from += row_step, to += buffer_row_step) simd::copy_int8(buffer + to, image + from, three_colors);
  } else if (tap_step == channels) {
    for (; to < end; from += row_step, to += buffer_row_step)
      simd::copy_int8(buffer + to, image + from, width * channels);
  } else {
    for (; to < end; from += row_step, to += buffer_row_step) {
      for (Index tap = 0; tap < width; ++tap) {
        simd::copy_int8(buffer + to + tap * channels, image + from + tap * tap_step, channels);
      }
    }
  }
}

/// What a common offset of the weights adds to the sums of four patches.
INGOT_NOINLINE inline Array<int32_t, simd::patch_count> offset_sums(const int8_t* patches, Index depth,
                                                                    const int8_t* offsets) {
  int32_t sums[simd::patch_count] = {};
  simd::dot_patches(patches, depth, offsets, sums);
  return {{sums[0], sums[1], sums[2], sums[3]}};
}

/// Requantises the products of four patches with the filters [first, first + count).
template <class Filters>
INGOT_NOINLINE void multiply_patches(const int8_t* patches, Index depth, const Filters& filters, Index first,
                                     Index count, int32_t zero, int8_t* out, Index out_stride) {
  const Index padded_depth = round_up(depth, simd::patch_alignment);
  const Index multiplier_step = filters.multiplier_step;
  const int8_t* filter = filters.weights + first * depth;
  const int32_t* multiplier = filters.multipliers + first * multiplier_step;
  const int32_t* bias = filters.biases + first;
  Array<int32_t, simd::patch_count> starts{};
  if constexpr (has_offset<Filters>) starts = offset_sums(patches, padded_depth, filters.offsets);
  for (const int8_t* end = out + count; out != end; ++out, ++bias, filter += depth, multiplier += multiplier_step) {
    int32_t sums[simd::patch_count] = {*bias + starts[0], *bias + starts[1], *bias + starts[2], *bias + starts[3]};
    simd::dot_patches(patches, padded_depth, filter, sums);
    const int32_t factor = *multiplier;
    INGOT_UNROLL
    for (int i = 0; i < simd::patch_count; ++i) out[i * out_stride] = int8_t(simd::requantize(sums[i], factor, zero));
  }
}

/// Packs the patch of a pixel whose window lies inside the image, row by row. Gives false for any other.
INGOT_INLINE bool pack_rows(const PlaneGeometry& geometry, const int8_t* image, PlanePosition at, int8_t* patches,
                            Index which) {
  const Index top = geometry.y.start(at.y), left = geometry.x.start(at.x);
  const Index bottom = top + (geometry.y.taps - 1) * geometry.y.dilation;
  if (top < 0 || left < 0 || bottom >= geometry.y.inputs || left + geometry.x.taps > geometry.x.inputs) return false;
  const Index length = geometry.x.taps * geometry.channels;
  for (Index y = top; y <= bottom; y += geometry.y.dilation, patches += length * simd::packed_bytes)
    simd::pack_patch(image + y * geometry.y.input_stride + left * geometry.channels, length, patches, which);
  return true;
}

/// Packs any patch tap by tap. `padding` has room for one.
INGOT_NOINLINE inline void pack_taps(const PlaneGeometry& geometry, const int8_t* image, Index channels,
                                     PlanePosition at, int32_t zero, int8_t* padding, int8_t* patches, Index which) {
  simd::fill_int8(padding, zero, channels);
  for (Index row = 0, y = geometry.y.start(at.y); row < geometry.y.taps; ++row, y += geometry.y.dilation) {
    for (Index tap = 0, x = geometry.x.start(at.x); tap < geometry.x.taps; ++tap, x += geometry.x.dilation) {
      const bool is_inside = y >= 0 && y < geometry.y.inputs && x >= 0 && x < geometry.x.inputs;
      const int8_t* from = is_inside ? image + y * geometry.y.input_stride + x * geometry.x.input_stride : padding;
      simd::pack_patch(from, channels, patches, which);
      patches += channels * simd::packed_bytes;
    }
  }
}

template <class Result, class Filters, class Depth> simd::PairKernel pair_kernel(const Filters& filters, Depth) {
  if constexpr (is_fixed<Depth> && !has_offset<Filters>) {
    if (filters.groups == 1) return simd::pair_kernel<Depth::value, Result>(filters.weights);
  }
  return nullptr;
}

/// `pairs` may be null.
template <class Filters, class Finish>
INGOT_NOINLINE void convolve_micro(const PlaneGeometry& geometry, const int8_t* in, int32_t zero,
                                   const Filters& filters, simd::PairKernel pairs, int8_t* out, const Finish& finish,
                                   void* scratch) {
  const Index channels = geometry.channels / filters.groups;
  const Index outputs = geometry.outputs / filters.groups;
  const Index depth = geometry.y.taps * geometry.x.taps * channels;
  const Index padded_depth = round_up(depth, simd::patch_alignment);
  auto* patches = static_cast<int8_t*>(scratch);
  int8_t* buffer = patches + 8 * padded_depth;
  int8_t* results = buffer;

  const auto reads_own_pixel = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.pad == 0 && axis.covered() <= axis.inputs;
  };
  const bool inputs_are_patches =
      reads_own_pixel(geometry.y) && reads_own_pixel(geometry.x) && geometry.channel_stride == 1;
  const bool has_whole_rows = geometry.x.input_stride == channels && filters.groups == 1 && geometry.x.dilation == 1 &&
                              geometry.channel_stride == 1 && geometry.x.taps * channels % simd::patch_alignment == 0;
  const bool has_whole_taps = geometry.channel_stride == 1 && channels % micro_grain == 0;
  const Index paired = pairs != nullptr ? outputs / 2 * 2 : 0;

  for (Index group = 0; group < filters.groups; ++group) {
    PlanePosition at;
    for (Index row = 0, rows = geometry.pixels(); row < rows; row += simd::patch_count) {
      const Index count = smaller(rows - row, simd::patch_count);
      if (depth != padded_depth) simd::fill_int8(buffer + depth, 0, padded_depth - depth);
      // The products of the patches that are missing are not stored.
      if (count < simd::patch_count) simd::fill_int8(patches, 0, padded_depth * simd::packed_bytes);
      for (Index i = 0; i < count; ++i, at.advance(geometry)) {
        const int8_t* image = in + at.image * geometry.batch_stride + group * channels * geometry.channel_stride;
        const int8_t* patch = buffer;
        if (inputs_are_patches) {
          const int8_t* pixel = image + at.y * geometry.y.stride * geometry.y.input_stride +
                                at.x * geometry.x.stride * geometry.x.input_stride;
          if (depth == padded_depth) {
            patch = pixel;
          } else {
            simd::copy_int8(buffer, pixel, depth);
          }
        } else if (has_whole_rows && pack_rows(geometry, image, at, patches, i)) {
          continue;
        } else if (has_whole_taps) {
          pack_taps(geometry, image, channels, at, zero, buffer, patches, i);
          continue;
        } else {
          read_patch(geometry, image, channels, at, zero, buffer);
        }
        simd::pack_patch(patch, padded_depth, patches, i);
      }

      const Index channel = group * outputs;
      int8_t* to = out + row * geometry.output_stride + channel;
      const bool is_direct = count == simd::patch_count && is_finished(finish);
      int8_t* target = is_direct ? to : results;
      const Index target_stride = is_direct ? geometry.output_stride : outputs;
      if (paired > 0) {
        pairs({patches, filters.biases, filters.multipliers, filters.multiplier_step, output_zero(finish), target,
               target_stride, target + paired, filters.weights});
      }
      if (paired < outputs) {
        multiply_patches(patches, depth, filters, channel + paired, outputs - paired, output_zero(finish),
                         target + paired, target_stride);
      }
      for (Index i = 0; !is_direct && i < count; ++i) {
        finish_pixel(finish, row + i, channel, results + i * outputs, outputs, to + i * geometry.output_stride);
      }
    }
  }
}

/// The outputs [first, first + Count) for one vector of inputs.
template <int Count, class Depth, class Finish>
INGOT_INLINE void multiply_vector(const int8_t* in, Depth depth, const MicroFilters& filters, Index first,
                                  int32_t start, const Finish& finish, int8_t* out) {
  int32_t sums[Count];
  INGOT_UNROLL
  for (int i = 0; i < Count; ++i) sums[i] = start + filters.biases[first + i];
  simd::dot_filters(in, depth, filters.weights + first * depth, sums);

  const int32_t zero = output_zero(finish);
  const Index step = filters.multiplier_step;
  const int32_t* multipliers = filters.multipliers + first * step;
  int8_t results[Count];
  int8_t* to = is_same<Finish, OutputQuantization> ? out + first : results;
  INGOT_UNROLL
  for (int i = 0; i < Count; ++i) to[i] = int8_t(simd::requantize(sums[i], multipliers[i * step], zero));
  if constexpr (!is_same<Finish, OutputQuantization>) finish_pixel(finish, 0, first, results, Count, out + first);
}

template <class Depth, class Filters, class Finish>
INGOT_NOINLINE void multiply_vector(const int8_t* in, Depth depth, const Filters& filters, Index outputs,
                                    const Finish& finish, int8_t* out) {
  int32_t start[1] = {};
  if constexpr (has_offset<Filters>) simd::dot_filters(in, depth, filters.offsets, start);
  Index first = 0;
  for (; first + 4 <= outputs; first += 4) multiply_vector<4>(in, depth, filters, first, start[0], finish, out);
  for (; first < outputs; ++first) multiply_vector<1>(in, depth, filters, first, start[0], finish, out);
  if constexpr (is_same<Finish, OutputQuantization>) {
    if (!is_finished(finish)) finish_pixel(finish, 0, 0, out, outputs, out);
  }
}

/// Calls convolve(source, weights, for_each_tap, to) for each output pixel, with the first of its taps that is inside
/// the image. for_each_tap(source, weights, add) calls add(x, w) for each such tap, from any channel's first.
template <class In, class W, class Out, class Convolve>
INGOT_INLINE void for_each_depthwise_pixel(In in, const int8_t* filters, W window, Out out, const Convolve& convolve) {
  // Structs are not const here, since GCC 12 would keep those in memory, and not see their constants.
  PlaneGeometry geometry = plane_geometry_of(in, window, out);
  const Index channels = geometry.channels;
  const Index row_step = geometry.y.dilation * geometry.y.input_stride;
  const Index tap_step = geometry.x.dilation * geometry.x.input_stride;
  const auto repeat = [](auto count, auto is_unrolled, auto body) INGOT_INLINE_LAMBDA {
    if constexpr (decltype(is_unrolled)::value != 0) {
      INGOT_UNROLL
      for (Index i = 0; i < decltype(count)::value; ++i) body(i);
    } else {
      for (Index i = 0; i < count; ++i) body(i);
    }
  };

  auto* to = out.data;
  for (Index line = 0; line < geometry.batch * geometry.y.outputs; ++line) {
    const Index y = line % geometry.y.outputs;
    TapRange rows = geometry.y.inside(y);
    const Index line_start = line / geometry.y.outputs * geometry.batch_stride +
                             geometry.y.start(y) * geometry.y.input_stride + rows.first * row_step;
    for (Index x = 0; x < geometry.x.outputs; ++x, to += geometry.output_stride) {
      TapRange columns = geometry.x.inside(x);
      const Index height = columns.end > 0 ? rows.end - rows.first : 0;
      const Index width = columns.end - columns.first;
      const Index start = line_start + geometry.x.start(x) * geometry.x.input_stride + columns.first * tap_step;
      const auto with_taps = [&](auto down, auto across) INGOT_INLINE_LAMBDA {
        const auto for_each_tap = [&](const auto* source, const int8_t* weights, auto add) INGOT_INLINE_LAMBDA {
          repeat(down, Fixed < is_fixed<decltype(down)> && bound_of<decltype(down)> <= 3 > {},
                 [&](Index row) INGOT_INLINE_LAMBDA {
                   repeat(across, Fixed<is_fixed<decltype(across)>>{}, [&](Index column) INGOT_INLINE_LAMBDA {
                     add(source + row * row_step + column * tap_step,
                         weights + (row * geometry.x.taps + column) * channels);
                   });
                 });
        };
        convolve(in.data + (height > 0 ? start : 0),
                 filters + (rows.first * geometry.x.taps + columns.first) * channels, for_each_tap, to);
      };
      if (height == geometry.y.taps && width == geometry.x.taps) {
        with_taps(get<0>(window.taps), get<1>(window.taps));
      } else if (width == geometry.x.taps) {
        with_taps(height, get<1>(window.taps));
      } else if (width == geometry.x.taps - 1) {
        with_taps(height, get<1>(window.taps) - Fixed<1>{});
      } else {
        with_taps(height, width);
      }
    }
  }
}

} // namespace detail

/// `in` and `out` are [batch, height, width, channels]. The pixels of `out` are evenly spaced, and its channels
/// adjacent. `finish` is OutputQuantization or a Residual, and `scratch` has detail::micro_scratch_bytes, aligned to 4.
template <class In, class Filters, class W, class Out, class Finish>
INGOT_NOINLINE void micro_conv(In in, int32_t zero, const Filters& filters, W window, Out out, const Finish& finish,
                               void* scratch) {
  const auto depth = get<0>(window.taps) * get<1>(window.taps) * extent<-1>(in);
  detail::convolve_micro(detail::plane_geometry_of(in, window, out), in.data, zero, filters,
                         detail::pair_kernel<int8_t>(filters, depth), out.data, finish, scratch);
}

/// `in` is [rows, depth] and `out` [rows, columns].
template <class In, class Filters, class Out, class Finish>
INGOT_NOINLINE void micro_matmul(In in, const Filters& filters, Out out, const Finish& finish, void* scratch) {
  detail::convolve_micro(detail::plane_geometry_of(in, out), in.data, 0, filters,
                         detail::pair_kernel<int8_t>(filters, extent<-1>(in)), out.data, finish, scratch);
}

/// The same for one dense row, with no scratch. `out` does not overlap `in`.
template <class In, class Filters, class Out, class Finish>
INGOT_INLINE void micro_matvec(In in, const Filters& filters, Out out, const Finish& finish) {
  detail::multiply_vector(in.data, element_count(in), filters, element_count(out), finish, out.data);
}

/// As micro_conv, for MicroDepthwiseFilters, with adjacent channels in `in` too.
template <class In, class Filters, class W, class Out>
INGOT_NOINLINE void micro_depthwise(In in, int32_t zero, const Filters& filters, W window, Out out,
                                    OutputQuantization quantization) {
  const Index channels = extent<-1>(in);
  Filters tables = filters;
  const auto places = uintptr_t(channels | stride<0>(in) | stride<1>(in) | stride<2>(in)) | uintptr_t(in.data) |
                      uintptr_t(tables.weights);
  // The channels that may be read several at a time.
  const Index grouped = places % simd::word_alignment == 0 ? channels : 0;

  const auto convolve = [&](const int8_t* source, const int8_t* weights, const auto& for_each_tap,
                            int8_t* to) INGOT_INLINE_LAMBDA {
    const auto convolve_groups = [&](auto width, Index first, Index end) INGOT_INLINE_LAMBDA {
      for (Index channel = first; channel < end; channel += width, source += Index(width), weights += Index(width)) {
        simd::ChannelSums<decltype(width)::value> sums(tables.biases + channel);
        for_each_tap(source, weights, [&](const int8_t* x, const int8_t* w) INGOT_INLINE_LAMBDA {
          sums.add(x, zero, w);
          if constexpr (detail::has_offset<Filters>) sums.add(x, zero, tables.offsets + channel);
        });
        sums.store(to + channel, tables.multipliers + channel, quantization.zero);
      }
    };
    const Index in_widest = grouped - grouped % simd::widest_channel_sums;
    const Index in_quads = grouped - grouped % 4;
    convolve_groups(Fixed<simd::widest_channel_sums>{}, 0, in_widest);
    convolve_groups(Fixed<4>{}, in_widest, in_quads);
    for (Index channel = in_quads; channel < channels; ++channel, ++source, ++weights) {
      int32_t sum = tables.biases[channel];
      for_each_tap(source, weights, [&](const int8_t* x, const int8_t* w) INGOT_INLINE_LAMBDA {
        sum += (*x - zero) * *w;
        if constexpr (detail::has_offset<Filters>) sum += (*x - zero) * tables.offsets[channel];
      });
      to[channel] = int8_t(simd::requantize(sum, tables.multipliers[channel], quantization.zero));
    }
    if (!detail::is_finished(quantization)) detail::finish_pixel(quantization, 0, 0, to, channels, to);
  };
  detail::for_each_depthwise_pixel(in, tables.weights, window, out, convolve);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
