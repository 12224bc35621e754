// Direct convolution, dense or grouped, in one to three dimensions. It needs no scratch memory.
#ifndef INGOT_KERNELS_CONV_HPP
#define INGOT_KERNELS_CONV_HPP

#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/dense/tile.hpp"
#include "ingot/kernels/window/regions.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The nest of loops over a region's taps and a group's channels, innermost first, with steps in elements.
struct DepthLoops {
  struct Loop {
    Index count = 1;
    Index input_step = 0;
    Index weight_step = 0;
  };
  Loop loops[window_axes];

  /// Loops that continue one another become one, which matters when there are few channels.
  INGOT_NOINLINE DepthLoops(const Region& region, Index channels, Index channel_stride) {
    Loop* inner = loops;
    *inner = {channels, channel_stride, panel_width};
    for (int axis = window_axes - 2; axis >= 0; --axis) {
      const TapLoop& taps = region.taps[axis];
      const Loop outer{taps.count, taps.input_step, taps.tap_step * channels * panel_width};
      if (outer.count == 1) continue;
      if (inner->count == 1) {
        *inner = outer;
      } else if (outer.input_step == inner->count * inner->input_step &&
                 outer.weight_step == inner->count * inner->weight_step) {
        inner->count *= outer.count;
      } else {
        *++inner = outer;
      }
    }
  }
};

/// What the tiles of one region and one strip of columns have in common.
template <int LinesAhead, class Input = float, class Weight = float> struct ConvStrip {
  DepthLoops depth;
  const Input* input;
  const Weight* weights;
  Index panel_stride;
  Lookahead<LinesAhead>& ahead;
};

/// The sums of `count` pixels. Nothing here depends on the layer, so a whole model shares a few of these.
template <int Rows, int Vectors, NegativeZero Zeros, int LinesAhead, class Input, class Weight>
INGOT_NOINLINE void convolve_tile(const ConvStrip<LinesAhead, Input, Weight>& strip, const Pixel* pixels, Index count,
                                  simd::Vec (*sums)[Vectors]) {
  if constexpr (Rows > 1 && Zeros == NegativeZero::number) {
    if (count <= (Rows + 1) / 2) return convolve_tile<(Rows + 1) / 2, Vectors, Zeros>(strip, pixels, count, sums);
  }
  const Input* inputs[Rows];
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) inputs[row] = strip.input + pixels[row < count ? row : 0].input;

  Tile<Rows, Vectors> tile;
  tile.clear();
  Lookahead<LinesAhead> ahead = strip.ahead;
  const DepthLoops::Loop* loops = strip.depth.loops;
  for (Index z = 0; z < loops[3].count; ++z) {
    for (Index y = 0; y < loops[2].count; ++y) {
      Index line_input = z * loops[3].input_step + y * loops[2].input_step;
      Index line_weight = z * loops[3].weight_step + y * loops[2].weight_step;
      for (Index x = loops[1].count; x > 0;
           --x, line_input += loops[1].input_step, line_weight += loops[1].weight_step) {
        Index input = line_input;
        // Not a second offset: Clang would keep the two in a vector, and take them out at each step.
        const Weight* weights = strip.weights + line_weight;
        INGOT_NO_UNROLL
        for (Index k = loops[0].count; k > 0; --k, input += loops[0].input_step, weights += loops[0].weight_step) {
          ahead.step();
          tile.template add_products<Zeros>([&](int row) INGOT_INLINE_LAMBDA { return inputs[row][input]; }, weights,
                                            strip.panel_stride);
        }
      }
    }
  }
  strip.ahead = ahead;
  tile.spill(sums);
}

/// False if an input of these sums was an infinity or a NaN, since that reaches every column of its row.
template <int Vectors, class Rows> INGOT_INLINE bool are_finite(const simd::Vec (*sums)[Vectors], Rows rows) {
  simd::Vec total = simd::zero();
  if constexpr (is_fixed<Rows>) {
    INGOT_UNROLL
    for (Index row = 0; row < Rows::value; ++row) total += sums[row][0];
  } else {
    for (Index row = 0; row < rows; ++row) total += sums[row][0];
  }
  return !any(!(abs(total) < simd::infinity()));
}

inline constexpr Index most_line_tile_depth = 320;

/// Where sums are short, finding each pixel and moving its sums through memory would take as long as the arithmetic.
/// Such layers get code of their own for runs of pixels along a line, at offsets that the compiler knows.
template <int Vectors, NegativeZero Zeros, class In, class W, class Out> struct LineTiles {
  static constexpr Index width = smaller(bound_of<ExtentOf<2, Out>>, 1 << 20);
  static constexpr int rows = int(ceil_div(width, larger(ceil_div(width, most_tile_rows(Vectors, 16)), 2)));
  static constexpr Index taps = get<1>(decltype(W::taps){});

  // The first layer of a network: a large image of few channels, which no cache holds yet.
  static constexpr bool prefetches =
      bounded_product<ElementCount<In>>() > 65536 && bound_of<ExtentOf<3, In>> <= 4 && bound_of<ExtentOf<1, Out>> > 2;

  static bool cover(const Region& region) { return region.taps[2].count == taps && region.extents[3] >= rows; }

  /// Asks for what the tile two lines further down adds to this one's. The processor follows so many streams poorly.
  template <class Channels>
  INGOT_INLINE static void prefetch(const void* input, const void* output, const In& in, Channels channels, W window,
                                    const Out& out) {
    const auto ask = [](const void* start, Index offset) INGOT_INLINE_LAMBDA {
      simd::prefetch_outer(
          reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + uintptr_t(offset) * sizeof(float)));
    };
    const Index step = get<0>(window.strides);
    const Index last_line = 2 * step + (get<0>(window.taps) - 1) * get<0>(window.dilations);
    const Index planes = stride<3>(in) == 1 ? 1 : Index(channels);
    for (Index line = last_line - smaller(step, get<0>(window.taps)) + 1; line <= last_line; ++line) {
      for (Index plane = 0; plane < planes; ++plane) {
        for (Index i = 0; i < rows * get<1>(window.strides) * stride<2>(in); i += panel_width)
          ask(input, line * stride<1>(in) + plane * stride<3>(in) + i);
      }
    }
    for (Index i = 0; i < rows * stride<2>(out); i += panel_width) ask(output, 2 * stride<1>(out) + i);
  }

  /// Calls store(sum, pixel, column, count) for share number `part` of the region.
  template <class Channels, class Weight, class Start, class Tail, class Store>
  INGOT_INLINE static void convolve(const Region& region, Index part, Index parts, In in, Channels channels,
                                    const Weight* weights, Index panel_stride, W window, Out out, Start start,
                                    Tail tail, Store store) {
    const Index across = ceil_div(region.extents[3], rows);
    const Index tiles = region.extents[0] * region.extents[2] * across;
    const Index first = tiles * part / parts;

    // One flat loop, as GCC moves the sums between registers around each nested one.
    Index offsets[most_line_tile_depth];
    Index depth = 0;
    region.for_each_tap([&](Index input, Index /*tap*/) {
      for (Index channel = 0; channel < channels; ++channel) offsets[depth++] = input + channel * stride<3>(in);
    });

    Index x = first % across * rows;
    for (Index left = tiles * (part + 1) / parts - first, line = first / across; left > 0; ++line, x = 0) {
      Pixel origin = region.first;
      origin.advance(region.steps[0], line / region.extents[2]);
      origin.advance(region.steps[2], line % region.extents[2]);
      for (const Index end = region.extents[3]; x < end && left > 0; x += rows, --left) {
        // The last tile of a line steps back over pixels that are done.
        const Index corner = smaller(x, end - rows);
        const auto pixel_step = get<1>(window.strides) * stride<2>(in);
        const auto* input = in.data + origin.input + corner * pixel_step;
        if constexpr (prefetches)
          prefetch(input, out.data + origin.output + corner * stride<2>(out), in, channels, window, out);
        Tile<rows, Vectors> tile;
        const auto multiply = [&](auto zeros) INGOT_INLINE_LAMBDA {
          start(tile);
          INGOT_NO_UNROLL
          for (Index k = 0; k < depth; ++k) {
            const auto* from = input + offsets[k];
            tile.template add_products<NegativeZero(decltype(zeros)::value)>(
                [&](int row) INGOT_INLINE_LAMBDA { return from[row * pixel_step]; }, weights + k * panel_width,
                panel_stride);
          }
        };
        multiply(Fixed<Index(NegativeZero::number)>{});
        if constexpr (Zeros == NegativeZero::gap) {
          if (!are_finite<Vectors>(tile.sums, Fixed<rows>{})) multiply(Fixed<Index(NegativeZero::gap)>{});
        }
        tile.finish(tail, [&](simd::Vec sum, Index row, Index column, auto count) INGOT_INLINE_LAMBDA {
          const Index at = corner + row;
          if (at >= x) store(sum, Pixel{0, origin.output + at * stride<2>(out), origin.row + at}, column, count);
        });
      }
    }
  }
};

template <WindowKind Kind, class W, class Depth, class Out> constexpr bool has_line_tiles(int vectors) {
  return Kind == WindowKind::ordinary && simd::lanes > 1 && is_fixed_plane_window<W>() &&
         bound_of<Depth> <= most_line_tile_depth / vectors && bound_of<ExtentOf<-2, Out>> >= 12;
}

template <WindowKind Kind, NegativeZero Zeros, class Threads, class In, class Weights, class Bias, class W, class Out,
          class Epilogue>
INGOT_INLINE void convolve(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                           Epilogue epilogue) {
  static_assert(Weights::rank == 4 && Weights::dense, "weights are packed as [groups, panels, taps * channels, 16]");
  if (element_count(out) == 0) return;
  const Geometry geometry = geometry_of(in, window, out, Kind);
  using Columns = decltype(extent<-1>(out) / extent<0>(weights));
  using Depth = ExtentOf<2, Weights>;
  constexpr int vectors = choose_tile(PTRDIFF_MAX, bound_of<Columns>).vectors;
  constexpr Index width = vectors * simd::lanes;
  constexpr int lines_ahead = simd::lanes > 1 && bounded_product<Depth, Columns>() > 32768 ? 1 : 0;

  const Index pixel_count = element_count(out) / extent<-1>(out);
  const Index blocks = ceil_div(extent<-1>(out) / extent<0>(weights), width);
  const Index strips = extent<0>(weights) * blocks;
  // Parts keep the input in cache from one strip to the next, and give threads something to share.
  const Index parts = larger(strips > 1 ? ceil_div(element_count(in), 131072) : 1,
                             is_same<Threads, Serial> ? 1 : smaller(ceil_div(8, strips), ceil_div(pixel_count, 32)));

  constexpr Index work = bounded_product<ElementCount<Out>, Depth>();
  share_out<work>(threads, parts * strips, [&](Index task) INGOT_INLINE_LAMBDA {
    const Columns columns = extent<-1>(out) / extent<0>(weights);
    const auto channels = extent<-1>(in) / extent<0>(weights);
    const Index group = task % strips / blocks;
    In group_input = in;
    group_input.data += group * channels * stride<-1>(in);

    const auto convolve_strip = [&](Index column, auto across, auto tail) INGOT_INLINE_LAMBDA {
      constexpr int strip_vectors = int(decltype(across)::value);
      constexpr int rows = most_tile_rows(strip_vectors);
      const auto* panels = weights.data + group * stride<0>(weights) + panel_offset(column, stride<1>(weights));
      auto ahead = Lookahead<lines_ahead>::past(panels, extent<2>(weights), width, pixel_count / parts / rows);
      const Index first_channel = group * columns + column;

      const auto store = [&](simd::Vec sum, const Pixel& pixel, Index offset, auto count) INGOT_INLINE_LAMBDA {
        const Index channel = first_channel + offset;
        simd::store(out.data + pixel.output + channel, epilogue(sum, pixel.row, channel, count), count);
      };

      for (Regions regions(geometry); regions.next();) {
        const auto* filters = panels + regions->first_tap * channels * panel_width;
        if constexpr (has_line_tiles<Kind, W, Depth, Out>(vectors)) {
          using Lines = LineTiles<strip_vectors, Zeros, In, W, Out>;
          if (Lines::cover(*regions)) {
            const auto start = [&](auto& tile) INGOT_INLINE_LAMBDA { tile.start(bias, first_channel, tail); };
            Lines::convolve(*regions, task / strips, parts, group_input, channels, filters, stride<1>(weights), window,
                            out, start, tail, store);
            continue;
          }
        }
        const ConvStrip<lines_ahead, typename In::Element, typename Weights::Element> strip{
            DepthLoops(*regions, channels, stride<-1>(in)), group_input.data, filters, stride<1>(weights), ahead};
        PixelCursor cursor(*regions, task / strips, parts, rows);
        Pixel pixels[rows];
        while (const Index taken = cursor.take(pixels, rows)) {
          simd::Vec sums[rows][strip_vectors];
          convolve_tile<rows, strip_vectors, NegativeZero::number>(strip, pixels, taken, sums);
          if constexpr (Zeros == NegativeZero::gap) {
            if (!are_finite<strip_vectors>(sums, taken))
              convolve_tile<rows, strip_vectors, NegativeZero::gap>(strip, pixels, taken, sums);
          }
          finish_spilled<strip_vectors>(
              sums, taken, tail, [&](simd::Vec sum, Index row, Index offset, auto count) INGOT_INLINE_LAMBDA {
                store(sum + load_bias(bias, first_channel + offset, count), pixels[row], offset, count);
              });
        }
      }
    };
    for_column_block<vectors>(columns, task % blocks, convolve_strip);
  });
}

template <class In, class Weights, class Out>
void convolve_plainly(const Geometry& geometry, In in, Weights weights, Out out) {
  if (element_count(out) == 0) return;
  const Index channels = extent<-1>(in) / extent<0>(weights);
  const Index columns = extent<-1>(out) / extent<0>(weights);
  for_each_pixel(geometry, [&](const Region& region, const Pixel& pixel) {
    for (Index output = 0; output < extent<-1>(out); ++output) {
      const Index group = output / columns;
      const auto* filter =
          weights.data + group * stride<0>(weights) + panel_offset(output % columns, stride<1>(weights));
      typename Out::Element sum = 0;
      region.for_each_tap([&](Index input, Index tap) {
        for (Index channel = 0; channel < channels; ++channel) {
          sum += in.data[pixel.input + input + (group * channels + channel) * stride<-1>(in)] *
                 filter[(tap * channels + channel) * panel_width];
        }
      });
      out.data[pixel.output + output] = sum;
    }
  });
}

template <WindowKind Kind, class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue>
INGOT_INLINE void convolve_any([[maybe_unused]] const Threads& threads, In in, Weights weights,
                               [[maybe_unused]] Bias bias, W window, Out out, [[maybe_unused]] Epilogue epilogue) {
  if constexpr (is_summed_in_floats<typename In::Element>) {
    convolve<Kind, NegativeZero::number>(threads, in, weights, bias, window, out, epilogue);
  } else {
    static_assert(is_same<Bias, NoBias> && is_same<Epilogue, NoEpilogue>, "only floats take a bias or an epilogue");
    convolve_plainly(geometry_of(in, window, out, Kind), in, weights, out);
  }
}

} // namespace detail

/// out = epilogue(in convolved with weights + bias), over [batch, space..., channels] views.
///
/// `weights` is [groups, ceil(outputs of a group / 16), taps * channels of a group, 16]. The channels of `out` are
/// adjacent; all other strides are free, so `in` may be a planar image. The types are as for `matmul`: weights
/// may be narrower than the input, or both be in_pairs(). Doubles take no bias or epilogue.
template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void conv(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                         Epilogue epilogue = {}) {
  detail::convolve_any<detail::WindowKind::ordinary>(threads, in, weights, bias, window, out, epilogue);
}

/// As conv, for floats, but a weight of -0 stands for no tap, so that an infinity or a NaN does not pass through it.
/// Only tiles that meet one pay for this.
template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void conv_with_gaps(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                                   Epilogue epilogue = {}) {
  detail::convolve<detail::WindowKind::ordinary, detail::NegativeZero::gap>(threads, in, weights, bias, window, out,
                                                                            epilogue);
}

/// As conv, but input i reaches output i * stride + tap * dilation - pad.
template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void conv_transpose(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                                   Epilogue epilogue = {}) {
  detail::convolve_any<detail::WindowKind::transposed>(threads, in, weights, bias, window, out, epilogue);
}

template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void conv_transpose_with_gaps(const Threads& threads, In in, Weights weights, Bias bias, W window,
                                             Out out, Epilogue epilogue = {}) {
  detail::convolve<detail::WindowKind::transposed, detail::NegativeZero::gap>(threads, in, weights, bias, window, out,
                                                                              epilogue);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
