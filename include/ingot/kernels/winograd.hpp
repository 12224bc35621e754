// 3x3 convolution with unit strides by Winograd's method, which trades multiplications for larger weights.
#pragma once

#include "ingot/kernels/dense/winograd_layout.hpp"
#include "ingot/kernels/matmul.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The transforms along one axis, from Size + 2 inputs to as many samples, and from their products to Size outputs.
template <int Size> struct WinogradTransform;

template <> struct WinogradTransform<2> {
  INGOT_INLINE static Array<simd::Vec, 4> samples(const Array<simd::Vec, 4>& x) {
    return {{x[2] - x[0], x[2] + x[1], x[2] - x[1], x[3] - x[1]}};
  }
  INGOT_INLINE static Array<simd::Vec, 2> outputs(const Array<simd::Vec, 4>& products) {
    return {{products[0] + products[1] + products[2], products[1] - products[2] + products[3]}};
  }
};

template <> struct WinogradTransform<4> {
  static constexpr float a = winograd_near_point;
  static constexpr float b = winograd_far_point;

  INGOT_INLINE static Array<simd::Vec, 6> samples(const Array<simd::Vec, 6>& x) {
    using simd::fma;
    const simd::Vec even_a = fma(x[2], -b * b, x[4]);
    const simd::Vec odd_a = fma(x[1], -b * b, x[3]);
    const simd::Vec even_b = fma(x[2], -a * a, x[4]);
    const simd::Vec odd_b = fma(x[1], -a * a, x[3]);
    return {{fma(fma(x[0], -b * b, x[2]), -a * a, even_a), fma(odd_a, a, even_a), fma(odd_a, -a, even_a),
             fma(odd_b, b, even_b), fma(odd_b, -b, even_b), fma(odd_a, -a * a, fma(x[3], -b * b, x[5]))}};
  }
  INGOT_INLINE static Array<simd::Vec, 4> outputs(const Array<simd::Vec, 6>& products) {
    using simd::fma;
    const simd::Vec even_a = products[1] + products[2];
    const simd::Vec odd_a = products[1] - products[2];
    const simd::Vec even_b = products[3] + products[4];
    const simd::Vec odd_b = products[3] - products[4];
    return {{products[0] + even_a + even_b, fma(odd_a, a, odd_b * b), fma(even_a, a * a, even_b * (b * b)),
             fma(odd_a, a * a * a, fma(odd_b, b * b * b, products[5]))}};
  }
};

template <int N, class Element> INGOT_INLINE Array<simd::Vec, N> vectors_of(Element element) {
  Array<simd::Vec, N> vectors;
  INGOT_UNROLL
  for (int i = 0; i < N; ++i) vectors[i] = element(i);
  return vectors;
}

/// Transforms the square of vectors load(y, x), and stores the samples `position_stride` apart.
template <int Size, class Load> INGOT_INLINE void transform_square(Load load, float* to, Index position_stride) {
  constexpr int side = Size + 2;
  Array<simd::Vec, side> columns[side];
  INGOT_UNROLL
  for (int x = 0; x < side; ++x) {
    columns[x] =
        WinogradTransform<Size>::samples(vectors_of<side>([&](int y) INGOT_INLINE_LAMBDA { return load(y, x); }));
  }
  INGOT_UNROLL
  for (int y = 0; y < side; ++y) {
    const auto samples =
        WinogradTransform<Size>::samples(vectors_of<side>([&](int x) INGOT_INLINE_LAMBDA { return columns[x][y]; }));
    INGOT_UNROLL
    for (int x = 0; x < side; ++x, to += position_stride) simd::store(to, samples[x]);
  }
}

/// Transforms all channels of the tile of `image` whose corner is (top, left). All layers share this code.
template <int Size>
INGOT_NOINLINE void
transform_input_tile(const View<const float, Dims<Index, Index, Index>, Dims<Index, Index, Index>>& from, Index top,
                     Index left, float* to, Index position_stride) {
  constexpr int side = Size + 2;
  const auto image = from;
  const Index channels = extent<2>(image);
  const Index corner = top * stride<0>(image) + left * stride<1>(image);
  const auto at = [&](int y, int x, Index channel) INGOT_INLINE_LAMBDA {
    return image.data + (corner + y * stride<0>(image) + x * stride<1>(image) + channel);
  };

  Index channel = 0;
  if (top >= 0 && left >= 0 && top + side <= extent<0>(image) && left + side <= extent<1>(image)) {
    for (; channel + simd::lanes <= channels; channel += simd::lanes) {
      transform_square<Size>([&](int y, int x) INGOT_INLINE_LAMBDA { return simd::load(at(y, x, channel)); },
                             to + channel, position_stride);
    }
  }
  if (channel == channels) return;

  // At an edge, and for the last few channels, a copy with zeros around it takes the place of the image.
  simd::Vec square[side][side];
  for (auto& line : square) {
    INGOT_UNROLL
    for (simd::Vec& vector : line) vector = simd::zero();
  }
  const int first_y = int(smaller(larger(-top, 0), side));
  const int first_x = int(smaller(larger(-left, 0), side));
  const Index end_y = smaller(extent<0>(image) - top, side);
  const Index end_x = smaller(extent<1>(image) - left, side);
  for (; channel < channels; channel += simd::lanes) {
    const Index count = smaller(channels - channel, simd::lanes);
    for (int y = first_y; y < end_y; ++y) {
      for (int x = first_x; x < end_x; ++x) square[y][x] = simd::load(at(y, x, channel), count);
    }
    transform_square<Size>([&](int y, int x) INGOT_INLINE_LAMBDA { return square[y][x]; }, to + channel,
                           position_stride);
  }
}

struct WinogradTile {
  Index image;
  Index top;
  Index left;
};

template <int Size, class Out> INGOT_INLINE WinogradTile winograd_tile(const Out& out, Index number) {
  const Index across = larger(ceil_div(extent<2>(out), Size), 1);
  const Index down = larger(ceil_div(extent<1>(out), Size), 1);
  return {number / across / down, number / across % down * Size, number % across * Size};
}

template <int Size, Index PositionStride, class Bias, class Out, class Epilogue>
INGOT_INLINE void transform_output_tile(const float* products, WinogradTile tile, Bias bias, Out out,
                                        Epilogue epilogue) {
  constexpr int side = Size + 2;
  const Index height = smaller(extent<1>(out) - tile.top, Size);
  const Index width = smaller(extent<2>(out) - tile.left, Size);
  float* corner = out.data + tile.image * stride<0>(out) + tile.top * stride<1>(out) + tile.left * stride<2>(out);
  const Index first_row = (tile.image * extent<1>(out) + tile.top) * extent<2>(out) + tile.left;

  simd::for_each_vector(extent<3>(out), [&](Index channel, auto count) INGOT_INLINE_LAMBDA {
    Array<simd::Vec, side> lines[Size];
    INGOT_NO_UNROLL
    for (int x = 0; x < side; ++x) {
      const auto column = WinogradTransform<Size>::outputs(vectors_of<side>(
          [&](int y) INGOT_INLINE_LAMBDA { return simd::load(products + (y * side + x) * PositionStride + channel); }));
      INGOT_UNROLL
      for (int y = 0; y < Size; ++y) lines[y][x] = column[y];
    }
    const simd::Vec offset = load_bias(bias, channel, count);
    INGOT_NO_UNROLL
    for (Index y = 0; y < height; ++y) {
      const auto results = WinogradTransform<Size>::outputs(lines[y]);
      INGOT_UNROLL
      for (int x = 0; x < Size; ++x) {
        if (x >= width) break;
        simd::store(corner + y * stride<1>(out) + x * stride<2>(out) + channel,
                    epilogue(results[x] + offset, first_row + y * extent<2>(out) + x, channel, count), count);
      }
    }
  });
}

/// The number of tiles in a block: fixed if every block is full.
template <int Size, Index Block, class Out> INGOT_INLINE auto block_tiles([[maybe_unused]] Index tiles_left) {
  using Shape = decltype(Out::shape);
  if constexpr (!Shape::all_fixed) {
    return UpTo<Block>{smaller(tiles_left, Block)};
  } else if constexpr (get<0>(Shape{}) * ceil_div(get<1>(Shape{}), Size) * ceil_div(get<2>(Shape{}), Size) % Block !=
                       0) {
    return UpTo<Block>{smaller(tiles_left, Block)};
  } else {
    return Fixed<Block>{};
  }
}

} // namespace detail

/// out = epilogue(in convolved with 3x3 filters + bias), over [batch, height, width, channels] views of floats with a
/// fixed number of adjacent channels. `pads_before` has two extents.
///
/// It makes tiles of Size x Size outputs (2 or 4), Block tiles at a time, in winograd_scratch_size() floats of scratch.
/// `weights` holds the transformed filters as [(Size + 2)^2, ceil(outputs / 16), inputs, 16]. An infinity or a NaN in
/// the input spreads to all the outputs of its tiles.
template <int Size, Index Block, class Threads, class In, class Weights, class Bias, class Pads, class Out,
          class Epilogue = NoEpilogue>
INGOT_NOINLINE void winograd_conv(const Threads& threads, In in, Weights weights, Bias bias, Pads pads_before, Out out,
                                  float* scratch, Epilogue epilogue = {}) {
  using detail::ceil_div;
  constexpr Fixed<Index{Size + 2} * (Size + 2)> positions;
  constexpr ExtentOf<3, In> inputs;
  constexpr Fixed<detail::round_up(inputs, panel_width)> padded_inputs;
  constexpr Fixed<detail::round_up(ExtentOf<3, Out>::value, panel_width)> padded_outputs;
  constexpr Fixed<detail::winograd_position_stride(Block, inputs)> sample_stride;
  constexpr Fixed<detail::winograd_position_stride(Block, padded_outputs)> product_stride;
  float* samples = scratch;
  float* products = scratch + positions * sample_stride;

  constexpr Index transform_work = Block * positions * 8;
  const Index all_tiles = extent<0>(out) * ceil_div(extent<1>(out), Size) * ceil_div(extent<2>(out), Size);
  for (Index first = 0; first < all_tiles; first += Block) {
    const auto tiles = detail::block_tiles<Size, Block, Out>(all_tiles - first);
    detail::share_out<transform_work * inputs>(threads, tiles, [&](Index i) INGOT_INLINE_LAMBDA {
      const detail::WinogradTile tile = detail::winograd_tile<Size>(out, first + i);
      const float* image = in.data + tile.image * stride<0>(in);
      detail::transform_input_tile<Size>(view(image, dims<Index, Index, Index>(extent<1>(in), extent<2>(in), inputs),
                                              dims<Index, Index, Index>(stride<1>(in), stride<2>(in), 1)),
                                         tile.top - get<0>(pads_before), tile.left - get<1>(pads_before),
                                         samples + i * padded_inputs, sample_stride);
    });
    matmul(threads, view(samples, dims(positions, tiles, inputs), dims(sample_stride, padded_inputs, 1_c)),
           packed(weights), NoBias{},
           view(products, dims(positions, tiles, padded_outputs), dims(product_stride, padded_outputs, 1_c)));
    detail::share_out<transform_work * padded_outputs>(threads, tiles, [&](Index i) INGOT_INLINE_LAMBDA {
      detail::transform_output_tile<Size, decltype(product_stride)::value>(
          products + i * padded_outputs, detail::winograd_tile<Size>(out, first + i), bias, out, epilogue);
    });
  }
}

} // namespace INGOT_ABI
} // namespace ingot
