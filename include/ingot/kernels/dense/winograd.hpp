// Convolution with unit strides by Winograd's method, which trades multiplications for larger weights.
#ifndef INGOT_KERNELS_DENSE_WINOGRAD_HPP
#define INGOT_KERNELS_DENSE_WINOGRAD_HPP

#include "ingot/kernels/dense/winograd_outliers.hpp"
#include "ingot/kernels/matmul.hpp"
#include "ingot/kernels/window/window.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Transforms the Down x Across vectors load(y, x), and stores the samples `position_stride` apart.
template <int Down, int Across, class Load>
INGOT_INLINE void transform_patch(Load load, float* to, Index position_stride) {
  Array<simd::Vec, Down> columns[Across];
  INGOT_UNROLL
  for (int x = 0; x < Across; ++x) {
    columns[x] = WinogradAxis<Down>::samples(vectors_of<Down>([&](int y) INGOT_INLINE_LAMBDA { return load(y, x); }));
  }
  INGOT_UNROLL
  for (int y = 0; y < Down; ++y) {
    const auto samples =
        WinogradAxis<Across>::samples(vectors_of<Across>([&](int x) INGOT_INLINE_LAMBDA { return columns[x][y]; }));
    INGOT_UNROLL
    for (int x = 0; x < Across; ++x, to += position_stride) simd::store(to, samples[x]);
  }
}

/// Transforms all channels of a patch.
template <int Down, int Across>
INGOT_NOINLINE void transform_input_tile(const Patch& from, float* to, Index position_stride) {
  const PlainImage image = from.image;
  const Index top = from.top;
  const Index left = from.left;
  const Index corner = top * image.line_stride + left * image.pixel_stride;
  const auto at = [&](int y, int x, Index channel) INGOT_INLINE_LAMBDA {
    return image.data + (corner + y * image.line_stride + x * image.pixel_stride + channel);
  };

  Index channel = 0;
  if (top >= 0 && left >= 0 && top + Down <= image.height && left + Across <= image.width) {
    for (; channel + simd::lanes <= image.channels; channel += simd::lanes) {
      transform_patch<Down, Across>([&](int y, int x) INGOT_INLINE_LAMBDA { return simd::load(at(y, x, channel)); },
                                    to + channel, position_stride);
    }
  }
  if (channel == image.channels) return;

  // At an edge, and for the last few channels, a copy with zeros around it takes the place of the image.
  simd::Vec patch[Down][Across];
  for (auto& line : patch) {
    INGOT_UNROLL
    for (simd::Vec& vector : line) vector = simd::zero();
  }
  const int first_y = int(smaller(larger(-top, 0), Down));
  const int first_x = int(smaller(larger(-left, 0), Across));
  const Index end_y = smaller(image.height - top, Down);
  const Index end_x = smaller(image.width - left, Across);
  for (; channel < image.channels; channel += simd::lanes) {
    const Index count = smaller(image.channels - channel, simd::lanes);
    for (int y = first_y; y < end_y; ++y) {
      for (int x = first_x; x < end_x; ++x) patch[y][x] = simd::load(at(y, x, channel), count);
    }
    transform_patch<Down, Across>([&](int y, int x) INGOT_INLINE_LAMBDA { return patch[y][x]; }, to + channel,
                                  position_stride);
  }
}

struct WinogradTile {
  Index image;
  Index top;
  Index left;
};

/// Tiles of Height x Width outputs under the taps of W, and how they cover Out.
template <int Height, int Width, class W, class Out> struct WinogradTiling {
  static constexpr int height = Height;
  static constexpr int width = Width;
  using Outliers = WinogradOutliers<Height, Width, int(get<0>(decltype(W::taps){})), int(get<1>(decltype(W::taps){}))>;
  static constexpr int down = Outliers::down;
  static constexpr int across = Outliers::across;

  template <class Shape> INGOT_INLINE static constexpr Index count(const Shape& shape) {
    return get<0>(shape) * ceil_div(get<1>(shape), Height) * ceil_div(get<2>(shape), Width);
  }

  INGOT_INLINE static WinogradTile tile(const Out& out, Index number) {
    const Index lines = larger(ceil_div(extent<1>(out), Height), 1);
    const Index columns = larger(ceil_div(extent<2>(out), Width), 1);
    return {number / columns / lines, number / columns % lines * Height, number % columns * Width};
  }

  template <class In>
  INGOT_INLINE static Patch patch(const In& in, const W& window, const Out& out, WinogradTile tile) {
    return {{in.data + tile.image * stride<0>(in), extent<1>(in), extent<2>(in), extent<3>(in), stride<1>(in),
             stride<2>(in)},
            tile.top - get<0>(window.pads_before),
            tile.left - get<1>(window.pads_before),
            smaller(extent<1>(out) - tile.top, Height),
            smaller(extent<2>(out) - tile.left, Width)};
  }

  /// Asks for Width pixels of an image, from (y, x) past the corner of a tile on.
  template <class Image> INGOT_INLINE static void prefetch(const Image& image, WinogradTile tile, Index y, Index x) {
    y += tile.top;
    x += tile.left;
    if (y < 0 || x < 0 || y >= extent<1>(image)) return;
    for (const Index end = smaller(x + Width, extent<2>(image)); x < end; ++x) {
      const float* pixel = image.data + tile.image * stride<0>(image) + y * stride<1>(image) + x * stride<2>(image);
      for (Index channel = 0; channel < extent<3>(image); channel += panel_width) simd::prefetch_outer(pixel + channel);
    }
  }

  /// The rows of a block's products. Where they are fixed, those past the last tile are computed and ignored.
  template <Index Block> INGOT_INLINE static auto product_rows([[maybe_unused]] Index tiles) {
    if constexpr (decltype(Out::shape)::all_fixed) {
      return Fixed<smaller(Block, count(decltype(Out::shape){}))>{};
    } else {
      return UpTo<Block>{tiles};
    }
  }

  /// Stores a tile from its products, or if it has an outlier, from convolve_directly(channel, sums).
  template <Index PositionStride, class Direct, class Bias, class Epilogue>
  INGOT_INLINE static void finish(const float* products, WinogradTile tile, bool has_outlier, Direct convolve_directly,
                                  Bias bias, Out out, Epilogue epilogue) {
    const Index lines_inside = smaller(extent<1>(out) - tile.top, Height);
    const Index pixels_inside = smaller(extent<2>(out) - tile.left, Width);
    float* corner = out.data + tile.image * stride<0>(out) + tile.top * stride<1>(out) + tile.left * stride<2>(out);
    const Index first_row = (tile.image * extent<1>(out) + tile.top) * extent<2>(out) + tile.left;

    simd::for_each_vector(extent<3>(out), [&](Index channel, auto count) INGOT_INLINE_LAMBDA {
      Array<simd::Vec, across> lines[Height];
      INGOT_NO_UNROLL
      for (int x = 0; x < across; ++x) {
        const auto column =
            WinogradAxis<down>::template outputs<Height>(vectors_of<down>([&](int y) INGOT_INLINE_LAMBDA {
              return simd::load(products + (y * across + x) * PositionStride + channel);
            }));
        INGOT_UNROLL
        for (int y = 0; y < Height; ++y) lines[y][x] = column[y];
      }
      typename Outliers::Sums direct;
      if (has_outlier) convolve_directly(channel, direct);
      const simd::Vec offset = load_bias(bias, channel, count);
      INGOT_NO_UNROLL
      for (Index y = 0; y < lines_inside; ++y) {
        auto results = WinogradAxis<across>::template outputs<Width>(lines[y]);
        if (has_outlier) results = vectors_of<Width>([&](int x) INGOT_INLINE_LAMBDA { return direct[y][x]; });
        INGOT_UNROLL
        for (int x = 0; x < Width; ++x) {
          if (x >= pixels_inside) continue;
          simd::store(corner + y * stride<1>(out) + x * stride<2>(out) + channel,
                      epilogue(results[x] + offset, first_row + y * extent<2>(out) + x, channel, count), count);
        }
      }
    });
  }
};

template <class Threads, class Samples, class Weights, class Products, class Prefetch>
INGOT_NOINLINE void multiply_samples(const Threads& threads, Samples samples, Weights weights, Products products,
                                     Prefetch prefetch) {
  multiply(threads, samples, packed(weights), NoBias{}, products, NoEpilogue{}, prefetch);
}

/// Makes the tiles [first, end), a block at a time.
template <class Tiling, Index Block, class Threads, class In, class Weights, class Bias, class W, class Out,
          class Epilogue>
INGOT_INLINE void convolve_blocks(const Threads& threads, Index first, Index end, In in, Weights weights, Bias bias,
                                  W window, Out out, float* scratch, Epilogue epilogue, ShortFilters short_filters) {
  constexpr Fixed<Index{Tiling::down} * Tiling::across> positions;
  constexpr ExtentOf<3, In> inputs;
  constexpr Fixed<round_up(inputs, panel_width)> padded_inputs;
  constexpr Fixed<round_up(ExtentOf<3, Out>::value, panel_width)> padded_outputs;
  constexpr Fixed<winograd_position_stride(Block, inputs)> sample_stride;
  constexpr Fixed<winograd_position_stride(Block, padded_outputs)> product_stride;
  float* samples = scratch;
  float* products = scratch + positions * sample_stride;

  constexpr Index transform_work = Block * positions * 32;
  for (; first < end; first += Block) {
    const Index tiles = smaller(end - first, Block);
    bool has_outlier[Block];
    share_out<transform_work * inputs>(threads, tiles, [&](Index i) INGOT_INLINE_LAMBDA {
      const Patch patch = Tiling::patch(in, window, out, Tiling::tile(out, first + i));
      transform_input_tile<Tiling::down, Tiling::across>(patch, samples + i * padded_inputs, sample_stride);
      has_outlier[i] = Tiling::Outliers::dwarfs_a_window(patch, short_filters);
    });
    const auto rows = Tiling::template product_rows<Block>(tiles);
    // The transforms do too little arithmetic to hide a wait for memory, so the products fetch what those need next.
    const auto prefetch = [=](Index part, Index parts) INGOT_INLINE_LAMBDA {
      if constexpr (simd::lanes > 1 &&
                    bounded_product<ElementCount<In>>() + bounded_product<ElementCount<Out>>() > 200'000) {
        const Index lines = tiles * Tiling::height;
        for (Index line = lines * part / parts, last = lines * (part + 1) / parts; line < last; ++line) {
          const Index tile = first + line / Tiling::height;
          const Index y = line % Tiling::height;
          Tiling::prefetch(out, Tiling::tile(out, tile), y, 0);
          if (tile + Block >= end) continue;
          Tiling::prefetch(in, Tiling::tile(out, tile + Block),
                           y + Tiling::down - Tiling::height - get<0>(window.pads_before),
                           Tiling::across - Tiling::width - get<1>(window.pads_before));
        }
      }
    };
    multiply_samples(
        threads, view(samples, dims(positions, rows, inputs), dims(sample_stride, padded_inputs, 1_c)), weights,
        view(products, dims(positions, rows, padded_outputs), dims(product_stride, padded_outputs, 1_c)), prefetch);
    share_out<transform_work * padded_outputs>(threads, tiles, [&](Index i) INGOT_INLINE_LAMBDA {
      const WinogradTile tile = Tiling::tile(out, first + i);
      const auto convolve_directly = [&](Index channel, typename Tiling::Outliers::Sums& sums) INGOT_INLINE_LAMBDA {
        Tiling::Outliers::convolve_directly(Tiling::patch(in, window, out, tile), short_filters,
                                            weights.data + panel_offset(channel, stride<1>(weights)),
                                            stride<0>(weights), sums);
      };
      Tiling::template finish<decltype(product_stride)::value>(products + i * padded_outputs, tile, has_outlier[i],
                                                               convolve_directly, bias, out, epilogue);
    });
  }
}

} // namespace detail

/// out = epilogue(in convolved with the filters + bias), over [batch, height, width, channels] views of floats with a
/// fixed number of adjacent channels. The window has fixed taps, and unit strides and dilations. `weights` holds the
/// transformed filters as [samples of a tile, ceil(outputs / 16), inputs, 16].
///
/// It makes tiles of Height x Width outputs, Block tiles at a time. `scratch` has Slots times winograd_scratch_size()
/// floats. With one slot, threads share each step of a block; with more, each takes blocks of its own. The last
/// ShortChannels channels have only the first ShortTaps taps of each line, and zeros for the rest.
template <int Height, int Width, Index Block, Index Slots, Index ShortChannels = 0, Index ShortTaps = 0, class Threads,
          class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void winograd_conv(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                                  float* scratch, Epilogue epilogue = {}) {
  using Tiling = detail::WinogradTiling<Height, Width, W, Out>;
  const Index tiles = Tiling::count(out.shape);
  constexpr detail::ShortFilters short_filters{ShortChannels, ShortTaps};
  if constexpr (Slots == 1 || detail::is_same<Threads, Serial>) {
    detail::convolve_blocks<Tiling, Block>(threads, 0, tiles, in, weights, bias, window, out, scratch, epilogue,
                                           short_filters);
  } else {
    const Index blocks = detail::ceil_div(tiles, Block);
    const Index slot_size = winograd_scratch_size(extent<0>(weights), Block, extent<3>(in), extent<3>(out));
    detail::parallel_for(threads, Slots, [&](Index slot) {
      detail::convolve_blocks<Tiling, Block>(Serial{}, blocks * slot / Slots * Block,
                                             detail::smaller(blocks * (slot + 1) / Slots * Block, tiles), in, weights,
                                             bias, window, out, scratch + slot * slot_size, epilogue, short_filters);
    });
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
