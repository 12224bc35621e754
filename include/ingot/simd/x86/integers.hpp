// The integer instructions of x86. Include ingot/simd/integers.hpp instead.
#ifndef INGOT_SIMD_X86_INTEGERS_HPP
#define INGOT_SIMD_X86_INTEGERS_HPP

#include "ingot/core/view.hpp"
#include "ingot/simd/x86/halves.hpp"
// After the operations that it builds on.
#include "ingot/simd/widened_dot.hpp"

INGOT_BEGIN_INTRINSICS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

template <class T> INGOT_INLINE Ints widen(const T* from) {
  const void* bytes = from;
#if INGOT_LANES == 16
  if constexpr (sizeof(T) == 2) return _mm512_cvtepi16_epi32(_mm256_loadu_epi16(bytes));
  if constexpr (detail::is_same<T, int8_t>) return _mm512_cvtepi8_epi32(_mm_loadu_epi8(bytes));
  if constexpr (detail::is_same<T, uint8_t>) return _mm512_cvtepu8_epi32(_mm_loadu_epi8(bytes));
#elif INGOT_LANES == 8
  const auto* packed = static_cast<const __m128i*>(bytes);
  if constexpr (sizeof(T) == 2) return _mm256_cvtepi16_epi32(_mm_loadu_si128(packed));
  if constexpr (detail::is_same<T, int8_t>) return _mm256_cvtepi8_epi32(_mm_loadl_epi64(packed));
  if constexpr (detail::is_same<T, uint8_t>) return _mm256_cvtepu8_epi32(_mm_loadl_epi64(packed));
#else
  int64_t word = 0;
  memcpy(&word, bytes, 4 * sizeof(T));
  __m128i spread = _mm_set_epi64x(0, word);
  if constexpr (sizeof(T) == 1) spread = _mm_unpacklo_epi8(spread, spread);
  spread = _mm_unpacklo_epi16(spread, spread);
  constexpr int shift = 32 - 8 * int(sizeof(T));
  return scalar::is_signed<T> ? _mm_srai_epi32(spread, shift) : _mm_srli_epi32(spread, shift);
#endif
}

INGOT_INLINE void store_int8(int8_t* to, Ints x, Whole = {}) {
#if INGOT_LANES == 16
  _mm_storeu_epi8(to, _mm512_cvtepi32_epi8(x));
#elif INGOT_LANES == 8
  const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
  const __m128i bytes = _mm_packs_epi16(halves, halves);
  memcpy(to, &bytes, 8);
#else
  const __m128i halves = _mm_packs_epi32(x, x);
  const __m128i bytes = _mm_packs_epi16(halves, halves);
  memcpy(to, &bytes, 4);
#endif
}

#if INGOT_LANES == 16
#define INGOT_SIMD_HAS_BYTE_MASKS
INGOT_INLINE Ints load_int8(const int8_t* from, Index count) {
  return _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(native::first_lanes(count), from));
}
INGOT_INLINE void store_int8(int8_t* to, Ints x, Index count) {
  _mm_mask_storeu_epi8(to, native::first_lanes(count), _mm512_cvtepi32_epi8(x));
}
INGOT_INLINE void copy_flipped_tail(uint8_t* to, const uint8_t* from, Index start, Index end, Ints flips) {
  const __mmask64 inside = (uint64_t(1) << (end - start)) - 1U;
  _mm512_mask_storeu_epi8(to + start, inside, _mm512_xor_si512(_mm512_maskz_loadu_epi8(inside, from + start), flips));
}
#endif

#define INGOT_SIMD_HAS_STORE_ROUNDED
template <class Count> inline constexpr bool stores_rounded = lanes == 16 || detail::is_same<Count, Whole>;

template <class Stride, class Count>
INGOT_INLINE void store_rounded(int8_t* to, Stride stride, const Vec (&x)[4], int32_t zero, int32_t lowest,
                                [[maybe_unused]] Count count) {
  [[maybe_unused]] const auto row = [&](Index i) INGOT_INLINE_LAMBDA { return at<__m128i>(to + i * stride, 0); };
#if INGOT_LANES == 16
  const auto halves = [&](int i) INGOT_INLINE_LAMBDA {
    return _mm512_adds_epi16(_mm512_packs_epi32(_mm512_cvtps_epi32(x[i].raw), _mm512_cvtps_epi32(x[i + 1].raw)),
                             _mm512_set1_epi16(int16_t(zero)));
  };
  const __m512i bytes = _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
      _mm512_max_epi8(_mm512_packs_epi16(halves(0), halves(2)), _mm512_set1_epi8(char(lowest))));
  if constexpr (is_fixed_at<Stride, lanes>) return store_ints(to, bytes);
  const __m128i quarters[] = {_mm512_castsi512_si128(bytes), _mm512_extracti32x4_epi32(bytes, 1),
                              _mm512_extracti32x4_epi32(bytes, 2), _mm512_extracti32x4_epi32(bytes, 3)};
  INGOT_UNROLL
  for (Index i = 0; i < 4; ++i) {
    if constexpr (detail::is_same<Count, Whole>) {
      _mm_storeu_si128(row(i), quarters[i]);
    } else {
      _mm_mask_storeu_epi8(row(i), native::first_lanes(count), quarters[i]);
    }
  }
#elif INGOT_LANES == 8
  const auto halves = [&](int i) INGOT_INLINE_LAMBDA {
    return _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(x[i].raw), _mm256_cvtps_epi32(x[i + 1].raw)),
                             _mm256_set1_epi16(int16_t(zero)));
  };
  const __m256i bytes = _mm256_permutevar8x32_epi32(
      _mm256_max_epi8(_mm256_packs_epi16(halves(0), halves(2)), _mm256_set1_epi8(char(lowest))),
      _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  if constexpr (is_fixed_at<Stride, lanes>) return store_ints(to, bytes);
  const __m128i pairs[] = {_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)};
  INGOT_UNROLL
  for (Index i = 0; i < 2; ++i) {
    _mm_storel_epi64(row(2 * i), pairs[i]);
    _mm_storeh_pi(at<__m64>(row(2 * i + 1), 0), _mm_castsi128_ps(pairs[i]));
  }
#else
  const auto halves = [&](int i) INGOT_INLINE_LAMBDA {
    const __m128i rounded = _mm_packs_epi32(_mm_cvtps_epi32(x[i].raw), _mm_cvtps_epi32(x[i + 1].raw));
    return _mm_max_epi16(_mm_adds_epi16(rounded, _mm_set1_epi16(int16_t(zero))), _mm_set1_epi16(int16_t(lowest)));
  };
  int8_t bytes[16];
  store_ints(bytes, _mm_packs_epi16(halves(0), halves(2)));
  INGOT_UNROLL
  for (Index i = 0; i < 4; ++i) memcpy(to + i * stride, bytes + 4 * i, 4);
#endif
}

// Without VNNI each operand takes two registers.
inline constexpr int dot_tile_rows = INGOT_X86_VNNI ? 6 : 4;

using InputByte = uint8_t;

struct ByteQuad {
  Ints bytes;
  INGOT_INLINE explicit ByteQuad(const uint8_t* from) : bytes(broadcast_quad(from)) {}
};
struct ByteQuads {
  Ints bytes;
  ByteQuads() = default;
  INGOT_INLINE explicit ByteQuads(const int8_t* from) : bytes(load_ints(from)) {}
};

#if INGOT_X86_VNNI

using InputQuad = ByteQuad;
using WeightQuads = ByteQuads;
INGOT_INLINE Ints add_quad_products(Ints sums, Ints x, Ints w) {
#if INGOT_LANES == 16
  return _mm512_dpbusd_epi32(sums, x, w);
#elif INGOT_X86_AVX_VNNI
  return _mm256_dpbusd_avx_epi32(sums, x, w);
#else
  return _mm256_dpbusd_epi32(sums, x, w);
#endif
}
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) { return add_quad_products(sums, x.bytes, w.bytes); }

#else

// pmaddubsw may saturate.
using InputQuad = WidenedQuad;
using WeightQuads = WidenedQuads;

#if INGOT_LANES >= 8
#define INGOT_SIMD_HAS_SATURATING_DOT

/// Multiplies unsigned by signed bytes, and adds each two neighbours with saturation.
INGOT_INLINE Ints multiply_byte_pairs(Ints x, Ints w) { return INGOT_MM(maddubs_epi16)(x, w); }

/// Exact for the quads that shift_quads() calls safe.
INGOT_INLINE Ints add_dot(Ints sums, ByteQuad x, ByteQuads w) {
  return add_product(sums, multiply_byte_pairs(x.bytes, w.bytes), Ints(0x00010001));
}

/// Of a mask that is not empty.
INGOT_INLINE Index lowest_lane(uint32_t mask) {
#if defined(__GNUC__) || defined(__clang__)
  return __builtin_ctz(mask);
#else
  return _tzcnt_u32(mask);
#endif
}

struct ShiftedQuads {
  Ints safe; ///< With zeros in the other lanes.
  uint32_t unsafe_lanes;
};

/// Takes `shift` off each byte. A quad is safe if none falls below 0, and neither of its pairs adds up to over 256.
INGOT_INLINE ShiftedQuads shift_quads(Ints quads, int32_t shift) {
  const Ints shifts(int32_t(uint32_t(shift) * 0x01010101U));
  const Ints ones(0x01010101);
  const Ints most(0x01000100);
  const Ints shifted = INGOT_MM(subs_epu8)(quads, shifts);
  const Ints excess =
      Ints(INGOT_MM(subs_epu8)(shifts, quads)) | Ints(INGOT_MM(subs_epu16)(multiply_byte_pairs(shifted, ones), most));
#if INGOT_LANES == 16
  const __mmask16 is_safe = _mm512_testn_epi32_mask(excess, excess);
  return {_mm512_maskz_mov_epi32(is_safe, shifted), is_safe ^ 0xFFFFU};
#else
  const Ints is_safe = _mm256_cmpeq_epi32(excess, Ints(0));
  return {shifted & is_safe, uint32_t(_mm256_movemask_ps(_mm256_castsi256_ps(is_safe))) ^ 0xFFU};
#endif
}
#endif

#endif

#if INGOT_LANES == 16
/// Puts the byte of each row that belongs to a lane into every `Step`th byte of that lane.
template <int Rows, int Step> INGOT_INLINE Ints interleave(const uint8_t* const* rows) {
  const Ints own_byte = Ints(_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)) * 0x01010101;
  __m512i taps = _mm512_setzero_si512();
  INGOT_UNROLL
  for (int i = 0; i < Rows; ++i) {
    taps = _mm512_mask_shuffle_epi8(taps, 0x1111111111111111U << (i * Step),
                                    _mm512_broadcast_i32x4(_mm_loadu_epi8(rows[i])), own_byte);
  }
  return taps;
}
#else
/// The bytes of two rows in turn.
INGOT_INLINE __m128i interleave(const uint8_t* first, const uint8_t* second) {
  const auto bytes = [](const uint8_t* from) INGOT_INLINE_LAMBDA {
    int64_t word = 0;
    memcpy(&word, from, lanes);
    return _mm_set_epi64x(0, word);
  };
  return _mm_unpacklo_epi8(bytes(first), bytes(second));
}
#endif

#define INGOT_SIMD_HAS_WIDE_TAPS
struct WideTaps {
  static constexpr int count = 2;
  template <int Rows> INGOT_INLINE static Ints load(const uint8_t* const* rows, uint8_t flip) {
#if INGOT_LANES == 16
    const Ints taps = interleave<Rows, 2>(rows);
#elif INGOT_LANES == 8
    const Ints taps = _mm256_cvtepu8_epi16(interleave(rows[0], rows[Rows - 1]));
#else
    const Ints taps = _mm_unpacklo_epi8(interleave(rows[0], rows[Rows - 1]), _mm_setzero_si128());
#endif
    return taps ^ Ints(flip * 0x00010001);
  }
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints weights) { return add_product(sums, x, weights); }
};

#if INGOT_X86_VNNI
#define INGOT_SIMD_HAS_NARROW_TAPS
struct NarrowTaps {
  static constexpr int count = 4;
  template <int Rows> INGOT_INLINE static Ints load(const uint8_t* const* rows, uint8_t flip) {
#if INGOT_LANES == 16
    const Ints taps = interleave<Rows, 1>(rows);
#else
    const __m128i upper = interleave(rows[0], rows[1 % Rows]);
    const __m128i lower = Rows > 2 ? interleave(rows[2 % Rows], rows[Rows - 1]) : upper;
    const Ints taps = _mm256_set_m128i(_mm_unpackhi_epi16(upper, lower), _mm_unpacklo_epi16(upper, lower));
#endif
    return taps ^ Ints(int32_t(flip * 0x01010101U));
  }
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints weights) { return add_quad_products(sums, x, weights); }
};
#endif

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

INGOT_END_INTRINSICS

#endif
