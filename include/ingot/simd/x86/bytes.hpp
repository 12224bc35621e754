// Bytes and halves on x86. Include ingot/simd/bytes.hpp instead.
#ifndef INGOT_SIMD_X86_BYTES_HPP
#define INGOT_SIMD_X86_BYTES_HPP

#include "ingot/simd/integers.hpp"

INGOT_BEGIN_INTRINSICS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

#if INGOT_LANES >= 8
#define INGOT_SIMD_HAS_LOOK_UP
#endif

#if INGOT_LANES == 16 && INGOT_X86_AVX512_VBMI

INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
  const __m512i quarters[] = {load_ints(table), load_ints(table + 64), load_ints(table + 128), load_ints(table + 192)};
  for (Index i = 0; i < count; i += 64) {
    const __mmask64 inside = count - i >= 64 ? ~uint64_t(0) : (uint64_t(1) << (count - i)) - 1U;
    const __m512i indices = _mm512_maskz_loadu_epi8(inside, from + i);
    const __m512i low = _mm512_permutex2var_epi8(quarters[0], indices, quarters[1]);
    const __m512i high = _mm512_permutex2var_epi8(quarters[2], indices, quarters[3]);
    _mm512_mask_storeu_epi8(to + i, inside, _mm512_mask_blend_epi8(_mm512_movepi8_mask(indices), low, high));
  }
}

#elif INGOT_LANES >= 8

/// A table as the 16 rows of 16 bytes that pshufb can read, which gives zero for a negative index.
///
/// An index that is lowered by 16 for each row of its half of the table thus picks from all rows up to its own. Each
/// row holds its difference from the one before, so those picks add up to the entry, by exclusive or.
class ShuffledTable {
public:
  INGOT_INLINE explicit ShuffledTable(const uint8_t* table) {
    INGOT_UNROLL
    for (Index i = 0; i < 16; ++i)
      rows_[i] = i % 8 == 0 ? row(table + 16 * i) : row(table + 16 * i) ^ row(table + 16 * (i - 1));
  }

  INGOT_INLINE Ints operator[](Ints indices) const {
    Ints within = indices & Ints(0x7F7F7F7F);
    Ints low = pick(rows_[0], within);
    Ints high = pick(rows_[8], within);
    INGOT_UNROLL
    for (Index i = 1; i < 8; ++i) {
      within = INGOT_MM(sub_epi8)(within, Ints(0x10101010));
      low = native::opaque(low ^ pick(rows_[i], within));
      high = native::opaque(high ^ pick(rows_[8 + i], within));
    }
    return by_sign(indices, low, high);
  }

private:
  INGOT_INLINE static __m128i sixteen(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
#if INGOT_LANES == 16
  INGOT_INLINE static Ints row(const uint8_t* from) { return _mm512_broadcast_i32x4(sixteen(from)); }
  INGOT_INLINE static Ints pick(Ints from, Ints indices) { return _mm512_shuffle_epi8(from, indices); }
  INGOT_INLINE static Ints by_sign(Ints signs, Ints low, Ints high) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(signs), low, high);
  }
#else
  INGOT_INLINE static Ints row(const uint8_t* from) { return _mm256_broadcastsi128_si256(sixteen(from)); }
  INGOT_INLINE static Ints pick(Ints from, Ints indices) { return _mm256_shuffle_epi8(from, indices); }
  INGOT_INLINE static Ints by_sign(Ints signs, Ints low, Ints high) { return _mm256_blendv_epi8(low, high, signs); }
#endif

  Ints rows_[16];
};

INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
  constexpr Index step = 4 * lanes;
  if (count < step) {
    for (Index i = 0; i < count; ++i) to[i] = table[from[i]];
    return;
  }
  const ShuffledTable shuffled(table);
  // The last vector overlaps the one before, so it is read before that is written.
  const Ints last = shuffled[load_ints(from + count - step)];
  for (Index i = 0; i + step < count; i += step) store_ints(to + i, shuffled[load_ints(from + i)]);
  store_ints(to + count - step, last);
}

#endif

INGOT_INLINE Ints max_bytes(Ints a, Ints b) {
#if INGOT_LANES > 4
  return INGOT_MM(max_epi8)(a, b);
#else
  const Ints signs(int32_t(0x80808080U));
  return Ints(_mm_max_epu8(a ^ signs, b ^ signs)) ^ signs;
#endif
}

INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero) {
  const void* bytes = from;
#if INGOT_LANES == 16
  return _mm512_sub_epi16(_mm512_cvtepi8_epi16(_mm256_loadu_epi8(bytes)), _mm512_set1_epi16(int16_t(zero)));
#elif INGOT_LANES == 8
  return _mm256_sub_epi16(_mm256_cvtepi8_epi16(_mm_loadu_si128(static_cast<const __m128i*>(bytes))),
                          _mm256_set1_epi16(int16_t(zero)));
#else
  const __m128i eight = _mm_loadl_epi64(static_cast<const __m128i*>(bytes));
  return _mm_sub_epi16(_mm_srai_epi16(_mm_unpacklo_epi8(eight, eight), 8), _mm_set1_epi16(int16_t(zero)));
#endif
}

INGOT_INLINE Ints add_halves_dot(Ints sums, Ints a, Ints b) { return add_product(sums, a, b); }

#if INGOT_LANES >= 8
/// One instruction multiplies the bytes where they lie. Without VNNI it sums in 16 bits, which 4-bit weights allow.
struct NarrowBlockDot {
  using Weights = Ints;
  static constexpr int32_t shift = 0;
  static constexpr int tile_rows = registers / 4;

  INGOT_INLINE static Ints weights(Ints quads) { return quads; }
  INGOT_INLINE static Ints inputs(const int8_t* from) { return broadcast_quad(from); }
#if INGOT_X86_VNNI
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints w) { return add_quad_products(sums, w, x); }
  INGOT_INLINE static Ints total(Ints sums) { return sums; }
#else
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints w) {
    // Compilers would otherwise add the products of a block in a tree, and run out of registers.
    return native::opaque((Halves{sums} + Halves{multiply_byte_pairs(w, x)}).bits);
  }
  INGOT_INLINE static Ints total(Ints sums) { return add_product(Ints(0), sums, Ints(0x00010001)); }
#endif
};
#endif

#if INGOT_LANES >= 8
template <int Bits> using BlockDot = detail::Conditional<Bits == 4 || has_byte_dot, NarrowBlockDot, WidenedBlockDot>;
#else
template <int Bits> using BlockDot = WidenedBlockDot;
#endif

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

INGOT_END_INTRINSICS

#endif
