// The 16-bit lanes of x86, as widened_dot.hpp wants them. Include ingot/simd/integers.hpp instead.
#ifndef INGOT_SIMD_X86_HALVES_HPP
#define INGOT_SIMD_X86_HALVES_HPP

#include "ingot/core/view.hpp"
#include "ingot/simd/vec.hpp"

#define INGOT_X86_VNNI ((INGOT_LANES >= 8 && INGOT_X86_AVX512_VNNI) || (INGOT_LANES == 8 && INGOT_X86_AVX_VNNI))

INGOT_BEGIN_INTRINSICS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// Whether add_dot() is one instruction.
inline constexpr bool has_byte_dot = INGOT_X86_VNNI;

/// Adds the products of both 16-bit halves of each lane.
INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) {
#if INGOT_LANES == 8 && INGOT_X86_AVX_VNNI
  return _mm256_dpwssd_avx_epi32(sums, x, w);
#elif INGOT_X86_VNNI
  return INGOT_MM(dpwssd_epi32)(sums, x, w);
#else
  return sums + Ints(INGOT_MM(madd_epi16)(x, w));
#endif
}

struct Halves {
  Ints bits;
};

INGOT_INLINE Halves operator+(Halves a, Halves b) { return {INGOT_MM(add_epi16)(a.bits, b.bits)}; }
INGOT_INLINE Halves operator-(Halves a, Halves b) { return {INGOT_MM(sub_epi16)(a.bits, b.bits)}; }
INGOT_INLINE Halves operator*(Halves x, int16_t factor) {
  return {INGOT_MM(mullo_epi16)(x.bits, INGOT_MM(set1_epi16)(factor))};
}
INGOT_INLINE Halves operator<<(Halves x, int count) { return {INGOT_MM(slli_epi16)(x.bits, uint8_t(count))}; }
INGOT_INLINE Halves operator>>(Halves x, int count) { return {INGOT_MM(srai_epi16)(x.bits, uint8_t(count))}; }
INGOT_INLINE Ints odd_unsigned_bytes(Ints quads) { return INGOT_MM(srli_epi16)(quads, 8); }

/// Loads 2 * `lanes` bytes, with each quad in the order of widen_alternate().
INGOT_INLINE Halves widen_quads(const int8_t* from) {
#if INGOT_LANES == 16
  const __m256i order =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15));
  return {_mm512_cvtepi8_epi16(_mm256_shuffle_epi8(_mm256_loadu_epi8(from), order))};
#elif INGOT_LANES == 8
  const __m128i order = _mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
  return {_mm256_cvtepi8_epi16(_mm_shuffle_epi8(_mm_loadu_si128(at<__m128i>(from, 0)), order))};
#else
  const __m128i bytes = _mm_loadl_epi64(at<__m128i>(from, 0));
  return {_mm_shufflehi_epi16(_mm_shufflelo_epi16(_mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8), 0xD8), 0xD8)};
#endif
}

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot

INGOT_END_INTRINSICS

#endif
