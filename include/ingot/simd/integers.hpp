// Vectors of 32-bit integers, and the products of bytes that quantised kernels add up in them.
#pragma once

#include "ingot/simd/memory.hpp"

#if (INGOT_LANES == 16 && defined(__AVX512VNNI__)) ||                                                                  \
    (INGOT_LANES == 8 && (defined(__AVXVNNI__) || (defined(__AVX512VNNI__) && defined(__AVX512VL__))))
#define INGOT_DETAIL_VNNI 1
#else
#define INGOT_DETAIL_VNNI 0
#endif

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

using Ints = native::Ints;

INGOT_INLINE Ints load_ints(const void* from) { return native::load_bits(from); }
INGOT_INLINE void store_ints(void* to, Ints x, Whole = {}) { native::store_bits(to, x); }
INGOT_INLINE void store_ints(void* to, Ints x, Index count) {
  int32_t values[lanes];
  store_ints(values, x);
  memcpy(to, values, size_t(count) * sizeof(int32_t));
}

INGOT_INLINE Vec to_floats(Ints x) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_MVE) && defined(__ARM_FP)
  // GCC may make the conversion conditional, and with Helium, binutils 2.40 cannot read "vcvtne".
  float result;
  __asm__("vcvt.f32.s32 %0, %1" : "=t"(result) : "t"(x));
  return result;
#else
  return native::to_floats(x);
#endif
}

/// The nearest integers, ties to even, plus `offset`. Magnitudes must be below 2^22.
INGOT_INLINE Ints round_to_ints(Vec x, int32_t offset = 0) {
  // Floats near 1.5 * 2^23 are whole numbers, and their bits count up with them.
  return native::to_bits((x + 12582912.0F).raw) + Ints(offset - 0x4B400000);
}

/// Loads `lanes` 8-bit or 16-bit integers.
template <class T> INGOT_INLINE Ints widen(const T* from) {
  [[maybe_unused]] const void* bytes = from;
#if INGOT_LANES == 16
  if constexpr (sizeof(T) == 2) return _mm512_cvtepi16_epi32(_mm256_loadu_epi16(bytes));
  if constexpr (detail::is_same<T, int8_t>) return _mm512_cvtepi8_epi32(_mm_loadu_epi8(bytes));
  if constexpr (detail::is_same<T, uint8_t>) return _mm512_cvtepu8_epi32(_mm_loadu_epi8(bytes));
#elif INGOT_LANES == 8
  const auto* packed = static_cast<const __m128i*>(bytes);
  if constexpr (sizeof(T) == 2) return _mm256_cvtepi16_epi32(_mm_loadu_si128(packed));
  if constexpr (detail::is_same<T, int8_t>) return _mm256_cvtepi8_epi32(_mm_loadl_epi64(packed));
  if constexpr (detail::is_same<T, uint8_t>) return _mm256_cvtepu8_epi32(_mm_loadl_epi64(packed));
#elif INGOT_LANES == 4
  int64_t word = 0;
  memcpy(&word, bytes, 4 * sizeof(T));
#if defined(__aarch64__)
  if constexpr (sizeof(T) == 2) return vmovl_s16(vcreate_s16(uint64_t(word)));
  if constexpr (detail::is_same<T, int8_t>) return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(uint64_t(word)))));
  if constexpr (detail::is_same<T, uint8_t>) {
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(uint64_t(word))))));
  }
#else
  __m128i spread = _mm_set_epi64x(0, word);
  if constexpr (sizeof(T) == 1) spread = _mm_unpacklo_epi8(spread, spread);
  spread = _mm_unpacklo_epi16(spread, spread);
  constexpr int shift = 32 - 8 * int(sizeof(T));
  return scalar::is_signed<T> ? _mm_srai_epi32(spread, shift) : _mm_srli_epi32(spread, shift);
#endif
#else
  return *from;
#endif
}

INGOT_INLINE Ints load_codes(const int8_t* from, Whole = {}) { return widen(from); }
INGOT_INLINE Ints load_codes(const int8_t* from, Index count) {
#if INGOT_LANES == 16
  return _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(native::first_lanes(count), from));
#else
  int8_t padded[lanes] = {};
  for (Index i = 0; i < lanes && i < count; ++i) padded[i] = from[i];
  return widen(padded);
#endif
}

/// Stores integers that lie in the range of int8_t.
INGOT_INLINE void store_codes(int8_t* to, Ints x, Whole = {}) {
#if INGOT_LANES == 16
  _mm_storeu_epi8(to, _mm512_cvtepi32_epi8(x));
#elif INGOT_LANES == 8
  const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
  const __m128i bytes = _mm_packs_epi16(halves, halves);
  memcpy(to, &bytes, 8);
#elif INGOT_LANES == 4 && defined(__aarch64__)
  const int16x4_t halves = vmovn_s32(x);
  const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
  memcpy(to, &bytes, 4);
#elif INGOT_LANES == 4
  const __m128i halves = _mm_packs_epi32(x, x);
  const __m128i bytes = _mm_packs_epi16(halves, halves);
  memcpy(to, &bytes, 4);
#else
  *to = int8_t(x);
#endif
}

INGOT_INLINE void store_codes(int8_t* to, Ints x, Index count) {
#if INGOT_LANES == 16
  _mm_mask_storeu_epi8(to, native::first_lanes(count), _mm512_cvtepi32_epi8(x));
#else
  int8_t codes[lanes];
  store_codes(codes, x);
  for (Index i = 0; i < lanes && i < count; ++i) to[i] = codes[i];
#endif
}

using native::max_ints;

/// to[i] = from[i] ^ flip
INGOT_INLINE void copy_flipped(uint8_t* to, const uint8_t* from, Index count, uint8_t flip) {
  constexpr Index step = 4 * lanes;
  const Ints flips(int32_t(flip * 0x01010101U));
  Index i = 0;
  for (; i + step <= count; i += step) store_ints(to + i, load_ints(from + i) ^ flips);
#if INGOT_LANES == 16
  const __mmask64 rest = (uint64_t(1) << (count - i)) - 1U;
  _mm512_mask_storeu_epi8(to + i, rest, _mm512_xor_si512(_mm512_maskz_loadu_epi8(rest, from + i), flips));
#else
  if (i == count) return;
  if (i > 0) return store_ints(to + count - step, load_ints(from + count - step) ^ flips);
  for (; i < count; ++i) to[i] = uint8_t(from[i] ^ flip);
#endif
}

/// to[i] = table[from[i]]. `to` may be `from`.
INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
#if INGOT_LANES == 16 && defined(__AVX512VBMI__)
  const __m512i quarters[] = {load_ints(table), load_ints(table + 64), load_ints(table + 128), load_ints(table + 192)};
  for (Index i = 0; i < count; i += 64) {
    const __mmask64 inside = count - i >= 64 ? ~uint64_t(0) : (uint64_t(1) << (count - i)) - 1U;
    const __m512i codes = _mm512_maskz_loadu_epi8(inside, from + i);
    const __m512i low = _mm512_permutex2var_epi8(quarters[0], codes, quarters[1]);
    const __m512i high = _mm512_permutex2var_epi8(quarters[2], codes, quarters[3]);
    _mm512_mask_storeu_epi8(to + i, inside, _mm512_mask_blend_epi8(_mm512_movepi8_mask(codes), low, high));
  }
#else
  for (Index i = 0; i < count; ++i) to[i] = table[from[i]];
#endif
}

// Each instruction set has:
//   InputByte                    the signedness that its products want of the inputs; weights are always signed
//   InputQuad(p)                 four neighbouring inputs, in every lane
//   WeightQuads(p)               four weights for each lane
//   add_dot(sums, x, w)          adds the four products in each lane, exactly
//   add_product(sums, x, w)      for widened inputs, and weights of 16 bits

#if INGOT_LANES > 1 && !defined(__aarch64__)

using InputByte = uint8_t;

/// Adds the products of both 16-bit halves of each lane.
INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) {
#if INGOT_LANES == 16 && INGOT_DETAIL_VNNI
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

#if INGOT_DETAIL_VNNI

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
#elif defined(__AVXVNNI__)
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
#elif INGOT_LANES > 1

using InputByte = int8_t;

INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) { return vmlaq_s32(sums, x, w); }

struct InputQuad {
  int8x16_t bytes;
  INGOT_INLINE explicit InputQuad(const int8_t* from) {
    int32_t quad;
    memcpy(&quad, from, sizeof quad);
    bytes = vreinterpretq_s8_s32(vdupq_n_s32(quad));
  }
};
struct WeightQuads {
  int8x16_t bytes;
  WeightQuads() = default;
  INGOT_INLINE explicit WeightQuads(const int8_t* from) : bytes(vld1q_s8(from)) {}
};
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
#if defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(sums, x.bytes, w.bytes);
#else
  const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(x.bytes), vget_low_s8(w.bytes)));
  return vaddq_s32(sums, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(x.bytes, w.bytes))));
#endif
}

#else

using InputByte = int8_t;

INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) { return sums + x * w; }

struct InputQuad {
  const int8_t* bytes = nullptr;
  InputQuad() = default;
  INGOT_INLINE explicit InputQuad(const int8_t* from) : bytes(from) {}
};
using WeightQuads = InputQuad;
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
  return sums + x.bytes[0] * w.bytes[0] + x.bytes[1] * w.bytes[1] + x.bytes[2] * w.bytes[2] + x.bytes[3] * w.bytes[3];
}

#endif

/// Multiplies each lane's input by a weight of 16 bits.
struct WideProducts {
  INGOT_INLINE static Ints prepare(Ints weights) { return weights; }
  INGOT_INLINE static Ints add(Ints sums, const InputByte* x, Ints prepared) {
    return add_product(sums, widen(x), prepared);
  }
  INGOT_INLINE static Ints finish(Ints sums) { return sums; }
};

#if INGOT_LANES == 16 && INGOT_DETAIL_VNNI

/// The same for weights of 8 bits, with no widening: each quarter of the vector gets all inputs, and picks one byte of
/// each lane. That transposes the lanes as a 4 x 4 matrix.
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

#else

struct NarrowProducts : WideProducts {
  static constexpr bool takes(const Ints& /*weights*/) { return false; }
};

#endif

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
