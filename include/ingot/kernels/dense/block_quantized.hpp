// Matrices of 4-bit or 8-bit weights, with a scale and a zero point for each block along the depth.
#ifndef INGOT_KERNELS_DENSE_BLOCK_QUANTIZED_HPP
#define INGOT_KERNELS_DENSE_BLOCK_QUANTIZED_HPP

#include "ingot/kernels/dense/block_layout.hpp"
#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// In place of a table of zero points: each is the middle of the range, 8 or 128.
struct Symmetric {};

/// A weight is (value - zero) * scale. `Block` neighbours along the depth share their scale and zero.
template <int Bits, Index Block, class Scale = float, class Zeros = const uint8_t*> struct BlockQuantized {
  static_assert(Bits == 4 || Bits == 8, "weights have 4 or 8 bits");
  static constexpr int bits = Bits;
  static constexpr Index block_size = Block;
  static constexpr Index per_word = 32 / Bits;
  static constexpr Index words = block_words(Bits, Block);
  static constexpr Index word_stride = 4 * panel_width; ///< In bytes, from one word of a column to the next.
  static constexpr bool is_symmetric = detail::is_same<Zeros, Symmetric>;

  /// [panels, blocks, words, 16] little-endian words. Each holds neighbours along the depth, the lowest bits first.
  const uint8_t* values;
  const Scale* scales; ///< [panels, blocks, 16]
  Zeros zeros{};       ///< The same.

  /// The weights from `column` on, in a matrix of this depth. Only that panel's columns follow it.
  INGOT_INLINE BlockQuantized from_column(Index column, Index depth) const {
    const Index first_block = column / panel_width * detail::ceil_div(depth, Block);
    const Index lane = column % panel_width;
    BlockQuantized moved{values + first_block * words * word_stride + 4 * lane,
                         scales + first_block * panel_width + lane, zeros};
    if constexpr (!is_symmetric) moved.zeros += first_block * panel_width + lane;
    return moved;
  }

  // These read one vector of columns. Words are counted through all blocks.
  INGOT_INLINE simd::Ints load_word(Index word) const { return simd::load_ints(values + word * word_stride); }
  INGOT_INLINE simd::Vec load_scale(Index block) const { return simd::load(scales + block * panel_width); }
  INGOT_INLINE simd::Vec load_zero([[maybe_unused]] Index block) const {
    if constexpr (is_symmetric) {
      return float(1 << (Bits - 1));
    } else {
      return simd::to_floats(simd::widen(zeros + block * panel_width));
    }
  }

  /// One row reads each weight once, and memory is what it waits for.
  INGOT_INLINE void prefetch_after(Index word) const {
    constexpr Index distance = 2048;
    if constexpr (simd::lanes > 1) simd::prefetch_beyond(values, word * word_stride + distance);
  }

  /// Calls use(k, turn, vector, value - zero) for each weight of a block, for `Vectors` vectors of columns. `turn`
  /// is a constant that alternates along the depth, for callers that keep two sums.
  template <int Vectors, class Depth, class Use>
  INGOT_INLINE static void for_each_centered(const BlockQuantized (&columns)[Vectors], Depth depth, Index block,
                                             Use use) {
    // Floats from 2^23 on count up with their bits.
    constexpr int32_t bits_of_offset = 0x4B000000;
    simd::Vec offsets[Vectors];
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) offsets[v] = columns[v].load_zero(block) + 0x1p23F;
    const auto use_field = [&](Index k, Index field, int turn, int v, simd::Ints word) INGOT_INLINE_LAMBDA {
      const simd::Ints value = simd::shift_right(word, int(field) * Bits) & simd::Ints((1 << Bits) - 1);
      use(k + field, turn, v, simd::from_bits(value | simd::Ints(bits_of_offset)) - offsets[v]);
    };

    constexpr bool are_all_whole = is_fixed<Depth> && bound_of<Depth> % Block == 0;
    const Index end = are_all_whole ? (block + 1) * Block : detail::smaller((block + 1) * Block, depth);
    Index k = block * Block;
    Index word = block * words;
    INGOT_NO_UNROLL
    for (; k + per_word <= end; k += per_word, ++word) {
      columns[0].prefetch_after(word);
      INGOT_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const simd::Ints fields = columns[v].load_word(word);
        INGOT_UNROLL
        for (Index field = 0; field < per_word; ++field) use_field(k, field, int(field % 2), v, fields);
      }
    }
    if constexpr (!are_all_whole || Block % per_word != 0) {
      INGOT_NO_UNROLL
      for (Index field = 0; k + field < end; ++field) {
        INGOT_UNROLL
        for (int v = 0; v < Vectors; ++v) use_field(k, field, 0, v, columns[v].load_word(word));
      }
    }
  }
};

template <int Bits, Index Block, class Scale, class Zeros = Symmetric>
INGOT_INLINE BlockQuantized<Bits, Block, Scale, Zeros> block_quantized(const uint8_t* values, const Scale* scales,
                                                                       Zeros zeros = {}) {
  return {values, scales, zeros};
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
