// The vector registers of x86 as types with operators. Include ingot/simd/vec.hpp instead.
//
// They use only intrinsics, which MSVC has too, and which a function may call if it is compiled for a wider unit than
// the rest of its file.
#ifndef INGOT_SIMD_X86_REGISTERS_HPP
#define INGOT_SIMD_X86_REGISTERS_HPP

#include "ingot/core/meta.hpp"
#include "ingot/simd/x86/intrinsics.hpp"

// An intrinsic at this width, and one whose name ends in the width too.
#if INGOT_LANES == 16
#define INGOT_MM(name) _mm512_##name
#define INGOT_MM_SI(name) _mm512_##name##_si512
#elif INGOT_LANES == 8
#define INGOT_MM(name) _mm256_##name
#define INGOT_MM_SI(name) _mm256_##name##_si256
#else
#define INGOT_MM(name) _mm_##name
#define INGOT_MM_SI(name) _mm_##name##_si128
#endif

INGOT_BEGIN_INTRINSICS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::native {

inline constexpr int registers = INGOT_LANES == 16 ? 32 : 16;

#if INGOT_LANES == 16
using FloatRegister = __m512;
using IntRegister = __m512i;
#elif INGOT_LANES == 8
using FloatRegister = __m256;
using IntRegister = __m256i;
#else
using FloatRegister = __m128;
using IntRegister = __m128i;
#endif

struct Floats {
  FloatRegister data;

  Floats() = default;
  INGOT_INLINE Floats(FloatRegister lanes) : data(lanes) {}
  INGOT_INLINE Floats(float value) : data(INGOT_MM(set1_ps)(value)) {}
  INGOT_INLINE operator FloatRegister() const { return data; }
};

struct Ints {
  IntRegister data;

  Ints() = default;
  INGOT_INLINE Ints(IntRegister lanes) : data(lanes) {}
  INGOT_INLINE Ints(int32_t value) : data(INGOT_MM(set1_epi32)(value)) {}
  INGOT_INLINE operator IntRegister() const { return data; }
};

INGOT_INLINE Ints to_bits(Floats x) { return INGOT_MM_SI(castps)(x); }
INGOT_INLINE Floats from_bits(Ints bits) {
#if INGOT_LANES == 16
  return _mm512_castsi512_ps(bits);
#elif INGOT_LANES == 8
  return _mm256_castsi256_ps(bits);
#else
  return _mm_castsi128_ps(bits);
#endif
}

INGOT_INLINE Floats operator+(Floats a, Floats b) { return INGOT_MM(add_ps)(a, b); }
INGOT_INLINE Floats operator-(Floats a, Floats b) { return INGOT_MM(sub_ps)(a, b); }
INGOT_INLINE Floats operator*(Floats a, Floats b) { return INGOT_MM(mul_ps)(a, b); }

INGOT_INLINE Ints operator+(Ints a, Ints b) { return INGOT_MM(add_epi32)(a, b); }
INGOT_INLINE Ints operator-(Ints a, Ints b) { return INGOT_MM(sub_epi32)(a, b); }
INGOT_INLINE Ints operator&(Ints a, Ints b) { return INGOT_MM_SI(and)(a, b); }
INGOT_INLINE Ints operator|(Ints a, Ints b) { return INGOT_MM_SI(or)(a, b); }
INGOT_INLINE Ints operator^(Ints a, Ints b) { return INGOT_MM_SI(xor)(a, b); }
INGOT_INLINE Ints operator>>(Ints x, int count) { return INGOT_MM(srai_epi32)(x, uint8_t(count)); }
INGOT_INLINE Ints shift_right(Ints x, int count) { return x >> count; }
INGOT_INLINE Ints shift_left(Ints x, int count) { return INGOT_MM(slli_epi32)(x, uint8_t(count)); }

/// Modulo 2^32.
INGOT_INLINE Ints operator*(Ints a, Ints b) {
#if INGOT_LANES > 4
  return INGOT_MM(mullo_epi32)(a, b);
#else
  const __m128i even = _mm_mul_epu32(a, b);
  const __m128i odd = _mm_mul_epu32(_mm_srli_epi64(a, 32), _mm_srli_epi64(b, 32));
  return _mm_unpacklo_epi32(_mm_shuffle_epi32(even, 8), _mm_shuffle_epi32(odd, 8));
#endif
}

#if INGOT_LANES == 16

struct Bools {
  __mmask16 data;
};

INGOT_INLINE Bools operator&&(Bools a, Bools b) { return {__mmask16(a.data & b.data)}; }
INGOT_INLINE Bools operator||(Bools a, Bools b) { return {__mmask16(a.data | b.data)}; }
INGOT_INLINE Bools operator!=(Bools a, Bools b) { return {__mmask16(a.data ^ b.data)}; }
INGOT_INLINE Bools operator!(Bools a) { return {__mmask16(~a.data)}; }
INGOT_INLINE bool any(Bools condition) { return condition.data != 0; }
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) { return _mm512_mask_blend_ps(condition.data, b, a); }

INGOT_INLINE Bools operator==(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ)}; }
INGOT_INLINE Bools operator<(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)}; }
INGOT_INLINE Bools operator<=(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)}; }
INGOT_INLINE Bools operator==(Ints a, Ints b) { return {_mm512_cmpeq_epi32_mask(a, b)}; }
INGOT_INLINE Bools operator>(Ints a, Ints b) { return {_mm512_cmpgt_epi32_mask(a, b)}; }
INGOT_INLINE Ints keep_where_greater(Ints x, Ints a, Ints b) { return _mm512_maskz_mov_epi32((a > b).data, x); }

#else

struct Bools {
  FloatRegister data;
};

INGOT_INLINE Bools operator&&(Bools a, Bools b) { return {INGOT_MM(and_ps)(a.data, b.data)}; }
INGOT_INLINE Bools operator||(Bools a, Bools b) { return {INGOT_MM(or_ps)(a.data, b.data)}; }
INGOT_INLINE Bools operator!=(Bools a, Bools b) { return {INGOT_MM(xor_ps)(a.data, b.data)}; }
INGOT_INLINE Bools operator!(Bools a) { return {from_bits(to_bits(a.data) ^ Ints(-1)).data}; }
INGOT_INLINE bool any(Bools condition) { return INGOT_MM(movemask_ps)(condition.data) != 0; }

#if INGOT_LANES == 8
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) { return _mm256_blendv_ps(b, a, condition.data); }
INGOT_INLINE Bools operator==(Floats a, Floats b) { return {_mm256_cmp_ps(a, b, _CMP_EQ_OQ)}; }
INGOT_INLINE Bools operator<(Floats a, Floats b) { return {_mm256_cmp_ps(a, b, _CMP_LT_OQ)}; }
INGOT_INLINE Bools operator<=(Floats a, Floats b) { return {_mm256_cmp_ps(a, b, _CMP_LE_OQ)}; }
#else
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) {
  return _mm_or_ps(_mm_and_ps(condition.data, a), _mm_andnot_ps(condition.data, b));
}
INGOT_INLINE Bools operator==(Floats a, Floats b) { return {_mm_cmpeq_ps(a, b)}; }
INGOT_INLINE Bools operator<(Floats a, Floats b) { return {_mm_cmplt_ps(a, b)}; }
INGOT_INLINE Bools operator<=(Floats a, Floats b) { return {_mm_cmple_ps(a, b)}; }
#endif
INGOT_INLINE Bools operator==(Ints a, Ints b) { return {from_bits(INGOT_MM(cmpeq_epi32)(a, b)).data}; }
INGOT_INLINE Bools operator>(Ints a, Ints b) { return {from_bits(INGOT_MM(cmpgt_epi32)(a, b)).data}; }
INGOT_INLINE Ints keep_where_greater(Ints x, Ints a, Ints b) { return x & Ints(INGOT_MM(cmpgt_epi32)(a, b)); }

#endif

INGOT_INLINE Ints max_ints(Ints a, Ints b) {
#if INGOT_LANES > 4
  return INGOT_MM(max_epi32)(a, b);
#else
  return to_bits(select(a > b, from_bits(a), from_bits(b)));
#endif
}

} // namespace simd::native

} // namespace INGOT_ABI
} // namespace ingot

INGOT_END_INTRINSICS

#endif
