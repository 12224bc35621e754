// The vector units of x86. Include ingot/simd/vec.hpp instead.
#ifndef INGOT_SIMD_X86_FLOATS_HPP
#define INGOT_SIMD_X86_FLOATS_HPP

#include <math.h>
#include <string.h>

#include "ingot/core/arithmetic.hpp"
#include "ingot/simd/emulation.hpp"
#include "ingot/simd/x86/registers.hpp"

INGOT_BEGIN_INTRINSICS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::native {

INGOT_INLINE Floats load(const float* from) { return INGOT_MM(loadu_ps)(from); }
INGOT_INLINE void store(float* to, Floats x) { INGOT_MM(storeu_ps)(to, x); }

// Not memcpy: tuned for no processor in particular, GCC copies 32 bytes in two halves, through the stack.
INGOT_INLINE Ints load_bits(const void* from) { return INGOT_MM_SI(loadu)(static_cast<const IntRegister*>(from)); }
INGOT_INLINE void store_bits(void* to, Ints x) { INGOT_MM_SI(storeu)(static_cast<IntRegister*>(to), x); }

INGOT_INLINE Floats negate(Floats x) { return INGOT_MM(xor_ps)(x, from_bits(INT32_MIN)); }
INGOT_INLINE Floats abs(Floats x) { return INGOT_MM(and_ps)(x, from_bits(INT32_MAX)); }

// x86 gives its second operand when either is NaN.
INGOT_INLINE Floats at_least(Floats x, Floats low) { return INGOT_MM(max_ps)(low, x); }
INGOT_INLINE Floats at_most(Floats x, Floats high) { return INGOT_MM(min_ps)(high, x); }
INGOT_INLINE float first(Floats x) { return INGOT_MM(cvtss_f32)(x); }

template <class Batch> INGOT_INLINE Batch opaque(Batch x) {
#if defined(__GNUC__)
  __asm__("" : "+v"(x.data));
#endif
  return x;
}

// Under -ffast-math, x86 compilers put estimates in the place of these, which give NaN for 1 / infinity. Clang does not
// tell when it may.
#if defined(__GNUC__) && (INGOT_FAST_MATH || defined(__clang__))
INGOT_INLINE Floats divide(Floats a, Floats b) {
#if INGOT_X86_AVX
  __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=v"(a.data) : "v"(a.data), "v"(b.data));
#else
  __asm__("divps {%1, %0|%0, %1}" : "+x"(a.data) : "x"(b.data));
#endif
  return a;
}
INGOT_INLINE Floats sqrt(Floats x) {
#if INGOT_X86_AVX
  __asm__("vsqrtps %0, %0" : "+v"(x.data));
#else
  __asm__("sqrtps %0, %0" : "+x"(x.data));
#endif
  return x;
}
#else
INGOT_INLINE Floats divide(Floats a, Floats b) { return INGOT_MM(div_ps)(a, b); }
INGOT_INLINE Floats sqrt(Floats x) { return INGOT_MM(sqrt_ps)(x); }
#endif

/// Converts whole numbers that are in range.
INGOT_INLINE Ints to_small_ints(Floats x) { return INGOT_MM(cvttps_epi32)(x); }
INGOT_INLINE Floats to_floats(Ints x) { return INGOT_MM(cvtepi32_ps)(x); }

INGOT_INLINE Bools is_negative_zero(Floats x) { return to_bits(x) == Ints(INT32_MIN); }
INGOT_INLINE Bools is_nan(Floats x) {
#if INGOT_FAST_MATH
  return (opaque(to_bits(x)) & INT32_MAX) > Ints(int32_t(detail::float_infinity));
#else
  return !(x == x);
#endif
}

/// Truncates, and saturates; NaN gives 0.
INGOT_INLINE Ints to_ints(Floats x) {
  const Ints in_range = to_small_ints(select(is_nan(x), Floats(0.0F), x));
  return to_bits(select(Floats(0x1p31F) <= x, from_bits(INT32_MAX), from_bits(in_range)));
}

// round_small gives a nearby integer, for numbers well inside the range of Ints.
#if INGOT_LANES == 4
INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
INGOT_INLINE Floats round_small(Floats x) { return _mm_cvtepi32_ps(_mm_cvtps_epi32(x)); }
using emulated::ceil;
using emulated::floor;
using emulated::round;
using emulated::trunc;
#else
INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) { return INGOT_MM(fmadd_ps)(a, b, c); }

template <int Direction> INGOT_INLINE Floats rounded(Floats x) {
#if INGOT_LANES == 16
  return _mm512_maskz_roundscale_ps(0xFFFF, x, Direction | _MM_FROUND_NO_EXC);
#else
  return _mm256_round_ps(x.data, Direction | _MM_FROUND_NO_EXC);
#endif
}
INGOT_INLINE Floats floor(Floats x) { return rounded<_MM_FROUND_TO_NEG_INF>(x); }
INGOT_INLINE Floats ceil(Floats x) { return rounded<_MM_FROUND_TO_POS_INF>(x); }
INGOT_INLINE Floats trunc(Floats x) { return rounded<_MM_FROUND_TO_ZERO>(x); }
INGOT_INLINE Floats round(Floats x) { return rounded<_MM_FROUND_TO_NEAREST_INT>(x); }
INGOT_INLINE Floats round_small(Floats x) { return round(x); }
#endif

/// Each lane gets 16 bits as its upper half.
INGOT_INLINE Ints load_upper_halves(const void* from) {
#if INGOT_LANES == 16
  return shift_left(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)), 16);
#elif INGOT_LANES == 8
  return shift_left(_mm256_cvtepu16_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from))), 16);
#else
  return _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(static_cast<const __m128i*>(from)));
#endif
}

INGOT_INLINE void store_upper_halves(void* to, Ints x) {
  x = x >> 16;
#if INGOT_LANES == 16
  _mm256_storeu_epi16(to, _mm512_cvtepi32_epi16(x));
#elif INGOT_LANES == 8
  _mm_storeu_si128(static_cast<__m128i*>(to),
                   _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1)));
#else
  _mm_storel_epi64(static_cast<__m128i*>(to), _mm_packs_epi32(x, x));
#endif
}

#if INGOT_LANES == 16 && INGOT_X86_AVX512_BF16
#define INGOT_SIMD_HAS_PAIR_PRODUCTS
INGOT_INLINE Floats add_pair_products(Floats sums, Ints a, Ints b) {
  return _mm512_dpbf16_ps(sums, __m512bh(a.data), __m512bh(b.data));
}
#endif

template <class T> INGOT_INLINE Floats load_converted(const T* from) {
  if constexpr (detail::is_same<T, BFloat16>) return from_bits(load_upper_halves(from));
#if INGOT_LANES == 16
  const void* bytes = from;
  if constexpr (detail::is_same<T, Float16>) {
    return _mm512_cvtph_ps(_mm256_loadu_epi16(bytes));
  } else if constexpr (detail::is_same<T, int8_t>) {
    return to_floats(_mm512_cvtepi8_epi32(_mm_loadu_epi8(bytes)));
  } else if constexpr (detail::is_same<T, uint8_t> || detail::is_same<T, bool>) {
    return to_floats(_mm512_cvtepu8_epi32(_mm_loadu_epi8(bytes)));
  }
#elif INGOT_LANES == 8
  [[maybe_unused]] const auto* bytes = static_cast<const __m128i*>(static_cast<const void*>(from));
  if constexpr (detail::is_same<T, int8_t>) {
    return to_floats(_mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes)));
  } else if constexpr (detail::is_same<T, uint8_t> || detail::is_same<T, bool>) {
    return to_floats(_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes)));
  }
#if INGOT_X86_F16C
  if constexpr (detail::is_same<T, Float16>) return _mm256_cvtph_ps(_mm_loadu_si128(bytes));
#endif
#else
  if constexpr (detail::is_same<T, int8_t>) {
    int32_t four;
    memcpy(&four, from, sizeof four);
    const __m128i doubled = _mm_unpacklo_epi8(_mm_cvtsi32_si128(four), _mm_cvtsi32_si128(four));
    return to_floats(Ints(_mm_unpacklo_epi16(doubled, doubled)) >> 24);
  }
#endif
  if constexpr (detail::is_same<T, Float16>) return emulated::decode_halves(load_upper_halves(from));
  float values[INGOT_LANES];
  for (int i = 0; i < INGOT_LANES; ++i) values[i] = float(from[i]);
  return load(values);
}

template <class T> INGOT_INLINE void store_low_bits(T* to, Ints x) {
#if INGOT_LANES == 16
  if constexpr (sizeof(T) == 1) return _mm_storeu_epi8(to, _mm512_cvtepi32_epi8(x));
#endif
  int32_t values[INGOT_LANES];
  store_bits(values, x);
  for (int i = 0; i < INGOT_LANES; ++i) to[i] = T(values[i]);
}

INGOT_INLINE void store_halves(Float16* to, Floats x) {
#if INGOT_LANES == 16
  _mm256_storeu_epi16(to, _mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT));
#elif INGOT_LANES == 8 && INGOT_X86_F16C
  const __m128i halves = _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
  memcpy(static_cast<void*>(to), &halves, sizeof halves);
#else
  float values[INGOT_LANES];
  store(values, x);
  for (int i = 0; i < INGOT_LANES; ++i) to[i] = Float16(values[i]);
#endif
}

#if INGOT_LANES >= 8
INGOT_INLINE void store_in_pieces(float* to, __m256 x, Index count) {
  if (count == 8) return _mm256_storeu_ps(to, x);
  __m128 rest = _mm256_castps256_ps128(x);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(x, 1);
    to += 4;
  }
  if ((count & 2) != 0) {
    _mm_storel_pi(static_cast<__m64*>(static_cast<void*>(to)), rest);
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
}
#endif

// fold_lanes leaves the combination of all lanes in the first.
#if INGOT_LANES == 16

INGOT_INLINE __mmask16 first_lanes(Index count) { return __mmask16((1U << count) - 1U); }
INGOT_INLINE Floats load_first(const float* from, Index count) {
#if defined(__GNUC__)
  // A masked access waits for stores to its unused lanes too, and crosses cache lines with them.
  if (__builtin_constant_p(count) && count == 8) return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
  if (__builtin_constant_p(count) && count == 4) return _mm512_zextps128_ps512(_mm_loadu_ps(from));
#endif
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
INGOT_INLINE void store_first(float* to, Floats x, Index count) {
#if defined(__GNUC__)
  if (__builtin_constant_p(count) && count == 8) return _mm256_storeu_ps(to, _mm512_castps512_ps256(x));
  if (__builtin_constant_p(count) && count == 4) return _mm_storeu_ps(to, _mm512_castps512_ps128(x));
#endif
  _mm512_mask_storeu_ps(to, first_lanes(count), x);
}
#define INGOT_SIMD_HAS_SCALE
INGOT_INLINE Floats scale(Floats x, Floats exponent) { return _mm512_scalef_ps(x, exponent); }

template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine combine) {
  x = combine(x, Floats(_mm512_shuffle_f32x4(x, x, 0x4E)));
  x = combine(x, Floats(_mm512_shuffle_f32x4(x, x, 0xB1)));
  x = combine(x, Floats(_mm512_permute_ps(x, 0x4E)));
  return combine(x, Floats(_mm512_permute_ps(x, 0xB1)));
}

#elif INGOT_LANES == 8

INGOT_INLINE __m256i first_lanes(Index count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(int(count)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INGOT_INLINE Floats load_first(const float* from, Index count) { return _mm256_maskload_ps(from, first_lanes(count)); }

// The masked store is microcoded on AMD, and slower than the pieces.
INGOT_INLINE void store_first(float* to, Floats x, Index count) { store_in_pieces(to, x, count); }

template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine combine) {
  x = combine(x, Floats(_mm256_permute2f128_ps(x, x, 1)));
  x = combine(x, Floats(_mm256_permute_ps(x, 0x4E)));
  return combine(x, Floats(_mm256_permute_ps(x, 0xB1)));
}

#else

INGOT_INLINE Floats load_first(const float* from, Index count) {
  if (count == 4) return load(from);
  return _mm_setr_ps(count > 0 ? from[0] : 0.0F, count > 1 ? from[1] : 0.0F, count > 2 ? from[2] : 0.0F, 0.0F);
}
INGOT_INLINE void store_first(float* to, Floats x, Index count) {
  if (count == 4) return store(to, x);
  float values[4];
  store(values, x);
  if (count > 0) to[0] = values[0];
  if (count > 1) to[1] = values[1];
  if (count > 2) to[2] = values[2];
}

template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine combine) {
  x = combine(x, Floats(_mm_shuffle_ps(x, x, 0x4E)));
  return combine(x, Floats(_mm_shuffle_ps(x, x, 0xB1)));
}

#endif

// A masked access counts as a whole vector when the processor matches loads with earlier stores, and a false match
// stalls it. So where the count is known, accesses have their exact width.

template <Index Count> INGOT_INLINE Floats load_exactly(const float* from) {
#if INGOT_LANES >= 8
  if constexpr (Count == 1 || Count == 2 || Count == 4) {
    const __m128 few = Count == 1   ? _mm_load_ss(from)
                       : Count == 2 ? _mm_castsi128_ps(_mm_loadu_si64(from))
                                    : _mm_loadu_ps(from);
#if INGOT_LANES == 16
    return _mm512_zextps128_ps512(few);
  } else if constexpr (Count == 8) {
    return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
#else
    return _mm256_zextps128_ps256(few);
#endif
  }
#endif
  return load_first(from, Count);
}

template <Index Count> INGOT_INLINE void store_exactly(float* to, Floats x) {
#if INGOT_LANES == 16
  store_in_pieces(to, _mm512_castps512_ps256(x), detail::smaller(Count, 8));
  if constexpr (Count > 8) store_in_pieces(to + 8, _mm512_extractf32x8_ps(x, 1), Count - 8);
#else
  store_first(to, x, Count);
#endif
}

/// Lane i is lane number Source[i] of a followed by b.
template <int... Source> INGOT_INLINE Floats shuffle(Floats a, Floats b) {
#if defined(__clang__)
  return __builtin_shufflevector(a.data, b.data, Source...);
#elif defined(__GNUC__)
  using Lanes = int32_t __attribute__((vector_size(sizeof(Floats))));
  return __builtin_shuffle(a.data, b.data, Lanes{Source...});
#else
  float both[2 * INGOT_LANES];
  store(both, a);
  store(both + INGOT_LANES, b);
  const float picked[] = {both[Source]...};
  return load(picked);
#endif
}

INGOT_INLINE void transpose(Floats (&rows)[INGOT_LANES]) {
#if INGOT_LANES == 16
  // Four perfect shuffles are a transposition.
  const Ints from_low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  INGOT_UNROLL
  for (int round = 0; round < 4; ++round) {
    Floats mixed[16];
    INGOT_UNROLL
    for (int i = 0; i < 16; ++i)
      mixed[i] = _mm512_permutex2var_ps(rows[i / 2], from_low + Ints(i % 2 * 8), rows[i / 2 + 8]);
    INGOT_UNROLL
    for (int i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
#else
  // Each square of four by four is transposed where it lies.
  INGOT_UNROLL
  for (Floats* four = rows; four != rows + INGOT_LANES; four += 4) {
    const Floats low[] = {INGOT_MM(unpacklo_ps)(four[0], four[1]), INGOT_MM(unpacklo_ps)(four[2], four[3])};
    const Floats high[] = {INGOT_MM(unpackhi_ps)(four[0], four[1]), INGOT_MM(unpackhi_ps)(four[2], four[3])};
    four[0] = INGOT_MM(shuffle_ps)(low[0].data, low[1].data, 0x44);
    four[1] = INGOT_MM(shuffle_ps)(low[0].data, low[1].data, 0xEE);
    four[2] = INGOT_MM(shuffle_ps)(high[0].data, high[1].data, 0x44);
    four[3] = INGOT_MM(shuffle_ps)(high[0].data, high[1].data, 0xEE);
  }
#endif
#if INGOT_LANES == 8
  INGOT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const Floats upper = rows[i];
    rows[i] = _mm256_permute2f128_ps(upper.data, rows[i + 4].data, 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(upper.data, rows[i + 4].data, 0x31);
  }
#endif
}

} // namespace simd::native
} // namespace INGOT_ABI
} // namespace ingot

INGOT_END_INTRINSICS

#endif
