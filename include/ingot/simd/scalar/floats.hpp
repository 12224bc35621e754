// The one-lane stand-in for a vector unit, over C's headers alone. Include ingot/simd/vec.hpp instead.
#pragma once

#include <math.h>
#include <string.h>

#include "ingot/core/arithmetic.hpp"
#include "ingot/core/float_types.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::native {

using Floats = float;
using Ints = int32_t;
using Bools = bool;

inline constexpr int registers = 32;

INGOT_INLINE Floats load(const float* from) { return *from; }
INGOT_INLINE void store(float* to, Floats x) { *to = x; }
INGOT_INLINE Floats load_first(const float* from, Index count) { return count > 0 ? *from : 0.0F; }
INGOT_INLINE void store_first(float* to, Floats x, Index count) {
  if (count > 0) *to = x;
}

template <Index Count> INGOT_INLINE Floats load_exactly(const float* from) { return load_first(from, Count); }
template <Index Count> INGOT_INLINE void store_exactly(float* to, Floats x) { store_first(to, x, Count); }

INGOT_INLINE Ints load_bits(const void* from) {
  Ints x;
  memcpy(&x, from, sizeof x);
  return x;
}
INGOT_INLINE void store_bits(void* to, Ints x) { memcpy(to, &x, sizeof x); }

INGOT_INLINE Floats negate(Floats x) { return -x; }
INGOT_INLINE Floats divide(Floats a, Floats b) { return a / b; }
INGOT_INLINE Bools is_nan(Floats x) { return scalar::is_nan(x); }
INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
INGOT_INLINE Floats at_least(Floats x, Floats low) { return x < low ? low : x; }
INGOT_INLINE Floats at_most(Floats x, Floats high) { return x > high ? high : x; }
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) { return condition ? a : b; }
INGOT_INLINE Floats abs(Floats x) { return ::fabsf(x); }
INGOT_INLINE Floats sqrt(Floats x) { return ::sqrtf(x); }
INGOT_INLINE Floats floor(Floats x) { return ::floorf(x); }
INGOT_INLINE Floats ceil(Floats x) { return ::ceilf(x); }
INGOT_INLINE Floats trunc(Floats x) { return ::truncf(x); }
INGOT_INLINE bool any(Bools condition) { return condition; }

INGOT_INLINE Floats opaque(Floats x) {
#if defined(__i386__)
  const volatile Floats stored = x; // Drops the x87's extra bits too.
  x = stored;
#elif !INGOT_FAST_MATH && !defined(__clang__) // Clang does not tell when it may reorder.
#elif defined(__arm__) && defined(__ARM_FP)
  __asm__("" : "+t"(x));
#elif defined(__riscv_flen)
  __asm__("" : "+f"(x));
#else
  x = detail::bit_cast<Floats>(scalar::opaque(detail::bit_cast<uint32_t>(x)));
#endif
  return x;
}

/// A sum of 2^23 or more has no fractional bits. `nearbyintf` would be a library call on many small processors.
INGOT_INLINE Floats round(Floats x) {
  constexpr Floats whole = 8388608.0F;
  return abs(x) < whole ? ::copysignf(opaque(abs(x) + whole) - whole, x) : x;
}

INGOT_INLINE Ints to_bits(Floats x) { return detail::bit_cast<Ints>(x); }
INGOT_INLINE Floats from_bits(Ints bits) { return detail::bit_cast<Floats>(bits); }
INGOT_INLINE Bools is_negative_zero(Floats x) { return to_bits(x) == INT32_MIN; }
INGOT_INLINE Ints shift_right(Ints x, int count) { return x >> count; }
INGOT_INLINE Ints shift_left(Ints x, int count) { return Ints(uint32_t(x) << count); }
INGOT_INLINE Ints max_ints(Ints a, Ints b) { return a < b ? b : a; }
INGOT_INLINE Floats to_floats(Ints x) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_MVE) && defined(__ARM_FP)
  // GCC may make the conversion conditional, and with Helium, binutils 2.40 cannot read "vcvtne".
  float result;
  __asm__("vcvt.f32.s32 %0, %1" : "=t"(result) : "t"(x));
  return result;
#else
  return Floats(x);
#endif
}

/// Truncates, and saturates; NaN gives 0.
INGOT_INLINE Ints to_ints(Floats x) { return scalar::to_integer<Ints>(x); }
INGOT_INLINE Ints to_small_ints(Floats x) { return to_ints(x); }
/// A nearby integer, for numbers well inside the range of Ints.
INGOT_INLINE Floats round_small(Floats x) { return Floats(to_ints(x + (x < 0 ? -0.5F : 0.5F))); }

template <class T> INGOT_INLINE Floats load_converted(const T* from) { return float(*from); }
INGOT_INLINE Floats load_converted(const BFloat16* from) { return from_bits(shift_left(from->bits, 16)); }
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP) && defined(__ARM_FEATURE_FMA)
// Every unit with a fused multiply-add converts halves, but GCC uses that only under a flag of its own.
INGOT_INLINE Floats load_converted(const Float16* from) {
  float result;
  __asm__("vcvtb.f32.f16 %0, %1" : "=t"(result) : "t"(uint32_t(from->bits)));
  return result;
}
#endif
INGOT_INLINE void store_upper_halves(void* to, Ints x) {
  const auto half = uint16_t(uint32_t(x) >> 16);
  memcpy(to, &half, sizeof half);
}
template <class T> INGOT_INLINE void store_low_bits(T* to, Ints x) { *to = T(x); }
INGOT_INLINE void store_halves(Float16* to, Floats x) { *to = Float16(x); }

INGOT_INLINE float first(Floats x) { return x; }
template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine) { return x; }
template <int Source> INGOT_INLINE Floats shuffle(Floats a, Floats b) { return Source == 0 ? a : b; }
INGOT_INLINE void transpose(Floats (&)[1]) {}

} // namespace simd::native
} // namespace INGOT_ABI
} // namespace ingot
