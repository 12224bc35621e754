// The floats of Helium. Include ingot/simd/vec.hpp instead.
//
// Its arithmetic takes denormal numbers as zeros. It has no division or square root, which go lane by lane.
#pragma once

#include <arm_mve.h>
#include <math.h>
#include <string.h>

#include "ingot/core/arithmetic.hpp"
#include "ingot/core/float_types.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::native {

inline constexpr int registers = 8;

/// Four bits for each lane.
struct Bools {
  mve_pred16_t data;
};

struct Floats {
  float32x4_t data;

  Floats() = default;
  INGOT_INLINE Floats(float32x4_t lanes) : data(lanes) {}
  INGOT_INLINE Floats(float value) : data(vdupq_n_f32(value)) {}
  INGOT_INLINE operator float32x4_t() const { return data; }
};

struct Ints {
  int32x4_t data;

  Ints() = default;
  INGOT_INLINE Ints(int32x4_t lanes) : data(lanes) {}
  INGOT_INLINE Ints(int32_t value) : data(vdupq_n_s32(value)) {}
  INGOT_INLINE operator int32x4_t() const { return data; }
};

INGOT_INLINE Bools operator&&(Bools a, Bools b) { return {mve_pred16_t(a.data & b.data)}; }
INGOT_INLINE Bools operator||(Bools a, Bools b) { return {mve_pred16_t(a.data | b.data)}; }
INGOT_INLINE Bools operator!=(Bools a, Bools b) { return {mve_pred16_t(a.data ^ b.data)}; }
INGOT_INLINE Bools operator!(Bools a) { return {mve_pred16_t(~a.data)}; }
INGOT_INLINE bool any(Bools condition) { return condition.data != 0; }

INGOT_INLINE Floats operator+(Floats a, Floats b) { return vaddq_f32(a, b); }
INGOT_INLINE Floats operator-(Floats a, Floats b) { return vsubq_f32(a, b); }
INGOT_INLINE Floats operator*(Floats a, Floats b) { return vmulq_f32(a, b); }
INGOT_INLINE Bools operator==(Floats a, Floats b) { return {vcmpeqq_f32(a, b)}; }
// "Less" holds for NaN too, and "greater" does not.
INGOT_INLINE Bools operator<(Floats a, Floats b) { return {vcmpgtq_f32(b, a)}; }
INGOT_INLINE Bools operator<=(Floats a, Floats b) { return {vcmpgeq_f32(b, a)}; }

// GCC spells the signed intrinsics as operators, for which wrapping around is undefined.
INGOT_INLINE uint32x4_t as_unsigned(Ints x) { return vreinterpretq_u32_s32(x); }
INGOT_INLINE Ints as_signed(uint32x4_t x) { return vreinterpretq_s32_u32(x); }
INGOT_INLINE Ints operator+(Ints a, Ints b) { return as_signed(as_unsigned(a) + as_unsigned(b)); }
INGOT_INLINE Ints operator-(Ints a, Ints b) { return as_signed(as_unsigned(a) - as_unsigned(b)); }
INGOT_INLINE Ints operator*(Ints a, Ints b) { return as_signed(as_unsigned(a) * as_unsigned(b)); }
INGOT_INLINE Ints operator&(Ints a, Ints b) { return a.data & b.data; }
INGOT_INLINE Ints operator|(Ints a, Ints b) { return a.data | b.data; }
INGOT_INLINE Ints operator^(Ints a, Ints b) { return a.data ^ b.data; }
INGOT_INLINE Ints operator>>(Ints x, int count) { return x.data >> count; }
INGOT_INLINE Ints shift_right(Ints x, int count) { return x >> count; }
INGOT_INLINE Ints shift_left(Ints x, int count) { return as_signed(as_unsigned(x) << count); }
INGOT_INLINE Ints max_ints(Ints a, Ints b) { return vmaxq_s32(a, b); }
INGOT_INLINE Ints keep_where_greater(Ints x, Ints a, Ints b) { return vpselq_s32(x, Ints(0), vcmpgtq_s32(a, b)); }

INGOT_INLINE Ints to_bits(Floats x) { return vreinterpretq_s32_f32(x); }
INGOT_INLINE Floats from_bits(Ints bits) { return vreinterpretq_f32_s32(bits); }

INGOT_INLINE Floats load(const float* from) { return vld1q_f32(from); }
INGOT_INLINE void store(float* to, Floats x) { vst1q_f32(to, x); }
INGOT_INLINE Ints load_bits(const void* from) {
  return vreinterpretq_s32_u8(vld1q_u8(static_cast<const uint8_t*>(from)));
}
INGOT_INLINE void store_bits(void* to, Ints x) { vst1q_u8(static_cast<uint8_t*>(to), vreinterpretq_u8_s32(x)); }

INGOT_INLINE Floats load_first(const float* from, Index count) { return vldrwq_z_f32(from, vctp32q(uint32_t(count))); }
// Not with a predicate, since a compiler that takes such a store to write all lanes would drop earlier ones.
INGOT_INLINE void store_first(float* to, Floats x, Index count) {
  if (count == 4) return store(to, x);
  if (count > 0) to[0] = x.data[0];
  if (count > 1) to[1] = x.data[1];
  if (count > 2) to[2] = x.data[2];
}
template <Index Count> INGOT_INLINE Floats load_exactly(const float* from) {
  return Count == 4 ? load(from) : load_first(from, Count);
}
template <Index Count> INGOT_INLINE void store_exactly(float* to, Floats x) { store_first(to, x, Count); }

template <class T> INGOT_INLINE Floats load_converted(const T* from) {
  [[maybe_unused]] const auto* halves = static_cast<const uint16_t*>(static_cast<const void*>(from));
  if constexpr (detail::is_same<T, Float16>) {
    // binutils 2.40 doubles the numbers of this instruction's registers.
    register float32x4_t lanes __asm__("q0") = vreinterpretq_f32_u32(vldrhq_u32(halves));
    __asm__("vcvtb.f32.f16 %q0, %q0" : "+w"(lanes));
    return float32x4_t(lanes);
  } else if constexpr (detail::is_same<T, BFloat16>) {
    return vreinterpretq_f32_u32(vldrhq_u32(halves) << 16);
  } else if constexpr (detail::is_same<T, int8_t>) {
    return vcvtq_f32_s32(vldrbq_s32(from));
  } else if constexpr (detail::is_same<T, uint8_t>) {
    return vcvtq_f32_u32(vldrbq_u32(from));
  } else if constexpr (detail::is_same<T, int16_t>) {
    return vcvtq_f32_s32(vldrhq_s32(from));
  } else {
    return float32x4_t{float(from[0]), float(from[1]), float(from[2]), float(from[3])};
  }
}
INGOT_INLINE void store_upper_halves(void* to, Ints x) { vstrhq_s32(static_cast<int16_t*>(to), x >> 16); }
template <class T> INGOT_INLINE void store_low_bits(T* to, Ints x) {
  if constexpr (sizeof(T) == 1) {
    vstrbq_s32(static_cast<int8_t*>(static_cast<void*>(to)), x);
  } else {
    for (int i = 0; i < 4; ++i) to[i] = T(x.data[i]);
  }
}
INGOT_INLINE void store_halves(Float16* to, Floats x) {
  for (int i = 0; i < 4; ++i) to[i] = Float16(x.data[i]);
}

template <class Batch> INGOT_INLINE Batch opaque(Batch x) {
  __asm__("" : "+w"(x.data));
  return x;
}

INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
// The factor comes from a general register, and takes none of the eight vectors.
#define INGOT_SIMD_HAS_SCALAR_FACTORS
INGOT_INLINE Floats fma_by_scalar(float a, Floats b, Floats c) { return vfmaq_n_f32(c, b, a); }
INGOT_INLINE Floats negate(Floats x) { return vnegq_f32(x); }
INGOT_INLINE Floats divide(Floats a, Floats b) {
  return float32x4_t{a.data[0] / b.data[0], a.data[1] / b.data[1], a.data[2] / b.data[2], a.data[3] / b.data[3]};
}
INGOT_INLINE Floats sqrt(Floats x) {
  return float32x4_t{::sqrtf(x.data[0]), ::sqrtf(x.data[1]), ::sqrtf(x.data[2]), ::sqrtf(x.data[3])};
}
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) { return vpselq_f32(a, b, condition.data); }
// vmaxnm would drop a NaN.
INGOT_INLINE Floats at_least(Floats x, Floats low) {
#if defined(__clang__)
  return select(x < low, low, x);
#else
  // GCC would pass the predicate through a general register.
  __asm__("vpt.f32 gt, %q1, %q0\n\tvorrt %q0, %q1, %q1" : "+w"(x.data) : "w"(low.data) : "p0");
  return x;
#endif
}
INGOT_INLINE Floats at_most(Floats x, Floats high) { return select(high < x, high, x); }
INGOT_INLINE Floats abs(Floats x) { return vabsq_f32(x); }
INGOT_INLINE Floats floor(Floats x) { return vrndmq_f32(x); }
INGOT_INLINE Floats ceil(Floats x) { return vrndpq_f32(x); }
INGOT_INLINE Floats trunc(Floats x) { return vrndq_f32(x); }
INGOT_INLINE Floats round(Floats x) { return vrndnq_f32(x); }
INGOT_INLINE Floats round_small(Floats x) { return round(x); }

INGOT_INLINE Floats to_floats(Ints x) { return vcvtq_f32_s32(x); }
/// Truncates, and saturates; NaN gives 0.
INGOT_INLINE Ints to_ints(Floats x) { return vcvtq_s32_f32(x); }
INGOT_INLINE Ints to_small_ints(Floats x) { return to_ints(x); }

// GCC 12.2 may crash on a comparison with a number that it knows.
INGOT_INLINE Bools is_negative_zero(Floats x) { return {vcmpeqq_s32(to_bits(x), opaque(Ints(INT32_MIN)))}; }
INGOT_INLINE Bools is_nan(Floats x) {
  return {vcmpgtq_s32(opaque(to_bits(x)) & INT32_MAX, opaque(Ints(int32_t(detail::float_infinity))))};
}

INGOT_INLINE float first(Floats x) { return x.data[0]; }

/// Lane i is lane number Source[i] of a followed by b.
template <int... Source> INGOT_INLINE Floats shuffle(Floats a, Floats b) {
  return float32x4_t{(Source < 4 ? a.data[Source % 4] : b.data[Source % 4])...};
}

/// Leaves the combination of all lanes in the first.
template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine combine) {
  x = combine(x, Floats(vrev64q_f32(x)));
  return combine(x, Floats(x.data[2]));
}

INGOT_INLINE void transpose(Floats (&rows)[4]) {
  const float32x4_t a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  INGOT_UNROLL
  for (int i = 0; i < 4; ++i) rows[i] = float32x4_t{a[i], b[i], c[i], d[i]};
}

} // namespace simd::native
} // namespace INGOT_ABI
} // namespace ingot
