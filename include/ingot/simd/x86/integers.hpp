// The integer instructions of x86. Include ingot/simd/integers.hpp instead.
#pragma once

#include "ingot/simd/vec.hpp"

#define INGOT_X86_VNNI ((INGOT_LANES >= 8 && INGOT_X86_AVX512_VNNI) || (INGOT_LANES == 8 && INGOT_X86_AVX_VNNI))

// As in floats.hpp.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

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

// Without VNNI each operand takes two registers.
inline constexpr int dot_tile_rows = INGOT_X86_VNNI ? 6 : 4;

using InputByte = uint8_t;

/// Adds the products of both 16-bit halves of each lane.
INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) {
#if INGOT_LANES == 16 && INGOT_X86_VNNI
  return _mm512_dpwssd_epi32(sums, x, w);
#elif INGOT_LANES == 16
  return sums + Ints(_mm512_madd_epi16(x, w));
#elif INGOT_LANES == 8
  return sums + Ints(_mm256_madd_epi16(x, w));
#else
  return sums + Ints(_mm_madd_epi16(x, w));
#endif
}

INGOT_INLINE Ints broadcast_quad(const uint8_t* from) {
  int32_t quad;
  memcpy(&quad, from, sizeof quad);
  return {quad};
}

#if INGOT_X86_VNNI

struct InputQuad {
  Ints bytes;
  INGOT_INLINE explicit InputQuad(const uint8_t* from) : bytes(broadcast_quad(from)) {}
};
struct WeightQuads {
  Ints bytes;
  WeightQuads() = default;
  INGOT_INLINE explicit WeightQuads(const int8_t* from) : bytes(load_ints(from)) {}
};
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
#if INGOT_LANES == 16
  return _mm512_dpbusd_epi32(sums, x.bytes, w.bytes);
#elif INGOT_X86_AVX_VNNI
  return _mm256_dpbusd_avx_epi32(sums, x.bytes, w.bytes);
#else
  return _mm256_dpbusd_epi32(sums, x.bytes, w.bytes);
#endif
}

#else

// pmaddubsw would saturate, so even and odd bytes are widened to 16 bits where they lie.
using Halves = xsimd::batch<int16_t, native::Arch>;

struct InputQuad {
  Ints even, odd;
  INGOT_INLINE explicit InputQuad(const uint8_t* from) {
    const Ints bytes = broadcast_quad(from);
    even = bytes & Ints(0x00FF00FF);
    odd = xsimd::bitwise_cast<int32_t>(xsimd::bitwise_cast<uint16_t>(bytes) >> 8);
  }
};
struct WeightQuads {
  Ints even, odd;
  WeightQuads() = default;
  INGOT_INLINE explicit WeightQuads(const int8_t* from) {
    const Halves bytes = xsimd::bitwise_cast<int16_t>(load_ints(from));
    even = xsimd::bitwise_cast<int32_t>((bytes << 8) >> 8);
    odd = xsimd::bitwise_cast<int32_t>(bytes >> 8);
  }
};
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
  return add_product(add_product(sums, x.even, w.even), x.odd, w.odd);
}

#endif

#if INGOT_LANES == 16 && INGOT_X86_VNNI
#define INGOT_SIMD_HAS_NARROW_PRODUCTS
/// Each quarter of the vector gets all inputs, and picks one byte of each lane. That transposes the lanes as a 4 x 4
/// matrix.
struct NarrowProducts {
  INGOT_INLINE static bool takes(Ints weights) { return xsimd::all(weights >= Ints(-128) && weights <= Ints(127)); }
  INGOT_INLINE static Ints prepare(Ints weights) {
    const __m512i shifts = _mm512_setr_epi32(0, 0, 0, 0, 8, 8, 8, 8, 16, 16, 16, 16, 24, 24, 24, 24);
    return _mm512_sllv_epi32(finish(weights) & Ints(0xFF), shifts);
  }
  INGOT_INLINE static Ints add(Ints sums, const InputByte* x, Ints prepared) {
    return _mm512_dpbusd_epi32(sums, _mm512_broadcast_i32x4(_mm_loadu_epi8(x)), prepared);
  }
  INGOT_INLINE static Ints finish(Ints sums) {
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), sums);
  }
};
#endif

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
