// Products of block-quantised weights with floats that are rounded to int8, a few neighbours to a scale.
#ifndef INGOT_KERNELS_INTEGER_BLOCK_MATMUL_HPP
#define INGOT_KERNELS_INTEGER_BLOCK_MATMUL_HPP

#include "ingot/kernels/dense/block_strip.hpp"
#include "ingot/kernels/dense/tile.hpp"
#include "ingot/simd/bytes.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// `Size` inputs, each of which stands for value * scale.
template <Index Size> struct RoundedBlock {
  float scale;
  /// What the zero point of the weights adds to a sum: for Symmetric weights in all, and otherwise for each step of it.
  float correction;
  /// For 4-bit weights the even inputs come first, since those meet the low halves of the bytes.
  int8_t values[Size];
};

/// A block that is not finite gets a scale of NaN.
template <class Weights, Index Size> INGOT_INLINE void round_block(const float* in, RoundedBlock<Size>& rounded) {
  // Its reciprocal is finite, and its products are no denormals.
  constexpr float least_peak = 0x1p-100F;
  simd::Vec peaks = least_peak;
  simd::for_each_vector(Fixed<Size>{}, [&](Index i, auto count) INGOT_INLINE_LAMBDA {
    peaks = simd::max(peaks, abs(simd::load(in + i, count)));
  });
  const float peak = max_lanes(peaks);
  const float factor = simd::first(simd::Vec(127.0F) / peak);

  constexpr Index runs = 8 / Weights::bits;
  simd::Vec sum = 0.0F;
  INGOT_UNROLL
  for (Index run = 0; run < runs; ++run) {
    simd::for_each_vector(Fixed<Size / runs>{}, [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      const simd::Vec x = simd::load_strided(in + i * runs + run, Fixed<runs>{}, count) * factor;
      const simd::Ints values = simd::round_to_ints(simd::at_most(select(is_nan(x), 0.0F, x), 127.0F));
      simd::store_int8(rounded.values + run * Size / runs + i, values, count);
      sum += simd::to_floats(values);
    });
  }
  constexpr int32_t middle = (1 << (Weights::bits - 1)) - simd::BlockDot<Weights::bits>::shift;
  rounded.scale = simd::first(select(peak < simd::infinity(), peak / 127.0F, scalar::quiet_nan<float>()));
  rounded.correction = -rounded.scale * sum_lanes(sum) * (Weights::is_symmetric ? float(middle) : 1.0F);
}

template <class Weights, Index Size, class Depth>
INGOT_NOINLINE void round_row(const float* in, Depth depth, RoundedBlock<Size>* rounded) {
  const Index whole = depth / Size;
  for (Index block = 0; block < whole; ++block) round_block<Weights>(in + block * Size, rounded[block]);
  if (whole * Size == depth) return;
  float padded[Size] = {};
  memcpy(padded, in + whole * Size, size_t(depth - whole * Size) * sizeof(float));
  round_block<Weights>(padded, rounded[whole]);
}

/// The sums of `Rows` rows, each of `blocks` rounded blocks.
template <int Rows, int Vectors, Index Size, class Weights, class Blocks>
INGOT_NOINLINE void block_tile(const RoundedBlock<Size>* in, Blocks blocks, const BlockStrip<Vectors, Weights>& strip,
                               simd::Vec (*INGOT_RESTRICT totals)[Vectors]) {
  using Dot = simd::BlockDot<Weights::bits>;
  constexpr Index words = Size / Weights::per_word;
  constexpr Index runs = 8 / Weights::bits;
  Tile<Rows, Vectors> zeros;
  zeros.clear();
  zeros.spill(totals);
  const Index count = blocks;
  INGOT_NO_UNROLL
  for (Index block = 0; block < count; ++block, ++in) {
    simd::Ints dots[Rows * Vectors];
    INGOT_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) dots[i] = simd::Ints(0);
    INGOT_UNROLL
    for (Index word = 0; word < words; ++word) {
      INGOT_UNROLL
      for (Index run = 0; run < runs; ++run) {
        typename Dot::Weights quads[Vectors];
        INGOT_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          if (run == 0 && v * simd::lanes % panel_width == 0) strip.vectors[v].prefetch_after(block * words + word);
          const simd::Ints fields = strip.vectors[v].load_word(block * words + word);
          quads[v] =
              Dot::weights(runs == 1 ? fields : simd::shift_right(fields, int(4 * run)) & simd::Ints(0x0F0F0F0F));
        }
        INGOT_UNROLL
        for (int r = 0; r < Rows; ++r) {
          const auto inputs = Dot::inputs(in[r * blocks].values + run * Size / runs + 4 * word);
          INGOT_UNROLL
          for (int v = 0; v < Vectors; ++v) dots[r * Vectors + v] = Dot::add(dots[r * Vectors + v], inputs, quads[v]);
        }
      }
    }

    const Index of_weights = block / (Weights::block_size / Size);
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const simd::Vec scale = strip.vectors[v].load_scale(of_weights);
      [[maybe_unused]] const simd::Vec zero = strip.vectors[v].load_zero(of_weights) - float(Dot::shift);
      INGOT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        simd::Vec correction = in[r * blocks].correction;
        if constexpr (!Weights::is_symmetric) correction *= zero;
        const simd::Vec sum =
            simd::fma(simd::to_floats(Dot::total(dots[r * Vectors + v])), in[r * blocks].scale, correction);
        totals[r][v] = simd::fma(sum, scale, totals[r][v]);
      }
    }
  }
}

} // namespace detail

/// out = epilogue(in weights), for [rows, depth] and [rows, columns] with adjacent columns, where each input_block()
/// of a row is first rounded to 255 steps. A row that is not finite gives NaN. `scratch` has rounded_row_bytes() for
/// each row.
template <class Threads, class In, class Weights, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void integer_block_matmul(const Threads& threads, In in, Weights weights, Out out, void* scratch,
                                         Epilogue epilogue = {}) {
  using namespace detail;
  using Rows = ExtentOf<0, Out>;
  constexpr Index size = input_block(Weights::block_size);
  static_assert(size % 8 == 0 && Weights::block_size % size == 0, "the blocks of inputs hold whole words of weights");
  static_assert(sizeof(RoundedBlock<size>) == rounded_row_bytes(size, size));
  const auto depth = extent<1>(in);
  const auto blocks = (depth + Fixed<size - 1>{}) / Fixed<size>{};
  const Index rows = extent<0>(out);
  auto* const rounded = static_cast<RoundedBlock<size>*>(scratch);
  for_each_piece(threads, rows, grain_for(depth), [&](Index first, Index count) {
    for (Index row = first; row < first + count; ++row)
      round_row<Weights>(in.data + row * stride<0>(in), depth, rounded + row * blocks);
  });

  Index done = 0;
  const auto multiply_in_tiles = [&](auto height, auto vectors) INGOT_INLINE_LAMBDA {
    constexpr int tile_rows = int(decltype(height)::value);
    const Index end = rows - (rows - done) % tile_rows;
    const auto tile = [&](const auto& strip, Index row, auto* sums)
                          INGOT_INLINE_LAMBDA { block_tile<tile_rows>(rounded + row * blocks, blocks, strip, sums); };
    for_each_block_tile<tile_rows, int(decltype(vectors)::value)>(threads, depth, weights, done, end, out, epilogue,
                                                                  tile);
    done = end;
  };
  constexpr int tall = simd::BlockDot<Weights::bits>::tile_rows;
  if constexpr (bound_of<Rows> >= tall) multiply_in_tiles(Fixed<tall>{}, 2_c);
  if constexpr (!is_fixed<Rows> || bound_of<Rows> % tall != 0) multiply_in_tiles(1_c, Fixed<panel_vectors>{});
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
