// NEON, on AArch64 and on 32-bit Arm. Include ingot/simd/vec.hpp instead.
#ifndef INGOT_SIMD_NEON_FLOATS_HPP
#define INGOT_SIMD_NEON_FLOATS_HPP

#include <arm_neon.h>
#include <math.h>
#include <string.h>

#include "ingot/core/arithmetic.hpp"
#include "ingot/simd/emulation.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::native {

#if defined(__aarch64__)
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

struct Bools {
  uint32x4_t data;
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

INGOT_INLINE Bools operator&&(Bools a, Bools b) { return {vandq_u32(a.data, b.data)}; }
INGOT_INLINE Bools operator||(Bools a, Bools b) { return {vorrq_u32(a.data, b.data)}; }
INGOT_INLINE Bools operator!=(Bools a, Bools b) { return {veorq_u32(a.data, b.data)}; }
INGOT_INLINE Bools operator!(Bools a) { return {vmvnq_u32(a.data)}; }

INGOT_INLINE Floats operator+(Floats a, Floats b) { return vaddq_f32(a, b); }
INGOT_INLINE Floats operator-(Floats a, Floats b) { return vsubq_f32(a, b); }
INGOT_INLINE Floats operator*(Floats a, Floats b) { return vmulq_f32(a, b); }
INGOT_INLINE Bools operator==(Floats a, Floats b) { return {vceqq_f32(a, b)}; }
INGOT_INLINE Bools operator<(Floats a, Floats b) { return {vcltq_f32(a, b)}; }
INGOT_INLINE Bools operator<=(Floats a, Floats b) { return {vcleq_f32(a, b)}; }

// GCC spells the signed intrinsics as operators, for which wrapping around is undefined.
INGOT_INLINE uint32x4_t as_unsigned(Ints x) { return vreinterpretq_u32_s32(x); }
INGOT_INLINE Ints as_signed(uint32x4_t x) { return vreinterpretq_s32_u32(x); }
INGOT_INLINE Ints operator+(Ints a, Ints b) { return as_signed(vaddq_u32(as_unsigned(a), as_unsigned(b))); }
INGOT_INLINE Ints operator-(Ints a, Ints b) { return as_signed(vsubq_u32(as_unsigned(a), as_unsigned(b))); }
INGOT_INLINE Ints operator*(Ints a, Ints b) { return as_signed(vmulq_u32(as_unsigned(a), as_unsigned(b))); }
INGOT_INLINE Ints operator&(Ints a, Ints b) { return vandq_s32(a, b); }
INGOT_INLINE Ints operator|(Ints a, Ints b) { return vorrq_s32(a, b); }
INGOT_INLINE Ints operator^(Ints a, Ints b) { return veorq_s32(a, b); }
INGOT_INLINE Ints operator>>(Ints x, int count) { return x.data >> count; }
INGOT_INLINE Ints shift_right(Ints x, int count) { return x >> count; }
INGOT_INLINE Ints shift_left(Ints x, int count) { return as_signed(as_unsigned(x) << count); }
INGOT_INLINE Ints max_ints(Ints a, Ints b) { return vmaxq_s32(a, b); }
INGOT_INLINE Ints keep_where_greater(Ints x, Ints a, Ints b) { return x & as_signed(vcgtq_s32(a, b)); }

INGOT_INLINE Floats load(const float* from) { return vld1q_f32(from); }
INGOT_INLINE void store(float* to, Floats x) { vst1q_f32(to, x); }
INGOT_INLINE Ints load_bits(const void* from) {
  return vreinterpretq_s32_u8(vld1q_u8(static_cast<const uint8_t*>(from)));
}
INGOT_INLINE void store_bits(void* to, Ints x) { vst1q_u8(static_cast<uint8_t*>(to), vreinterpretq_u8_s32(x)); }

INGOT_INLINE Floats load_first(const float* from, Index count) {
  if (count == 4) return load(from);
  float32x4_t x = vdupq_n_f32(0);
  if (count > 0) x = vld1q_lane_f32(from, x, 0);
  if (count > 1) x = vld1q_lane_f32(from + 1, x, 1);
  if (count > 2) x = vld1q_lane_f32(from + 2, x, 2);
  return x;
}
INGOT_INLINE void store_first(float* to, Floats x, Index count) {
  if (count == 4) return store(to, x);
  if (count > 0) to[0] = x.data[0];
  if (count > 1) to[1] = x.data[1];
  if (count > 2) to[2] = x.data[2];
}
template <Index Count> INGOT_INLINE Floats load_exactly(const float* from) { return load_first(from, Count); }
template <Index Count> INGOT_INLINE void store_exactly(float* to, Floats x) { store_first(to, x, Count); }

INGOT_INLINE void store_upper_halves(void* to, Ints x) {
  vst1_u8(static_cast<uint8_t*>(to), vreinterpret_u8_s16(vshrn_n_s32(x, 16)));
}
template <class T> INGOT_INLINE void store_low_bits(T* to, Ints x) {
  for (int i = 0; i < 4; ++i) to[i] = T(x.data[i]);
}
INGOT_INLINE void store_halves(Float16* to, Floats x) {
  for (int i = 0; i < 4; ++i) to[i] = Float16(x.data[i]);
}

template <class Batch> INGOT_INLINE Batch opaque(Batch x) {
  __asm__("" : "+w"(x.data));
  return x;
}

INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) {
#if defined(__ARM_FEATURE_FMA)
  return vfmaq_f32(c, a, b);
#else
  return vmlaq_f32(c, a, b);
#endif
}
#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
#define INGOT_SIMD_HAS_PAIR_PRODUCTS
INGOT_INLINE Floats add_pair_products(Floats sums, Ints a, Ints b) {
  return vbfdotq_f32(sums, vreinterpretq_bf16_s32(a), vreinterpretq_bf16_s32(b));
}
#endif
INGOT_INLINE Floats negate(Floats x) { return vnegq_f32(x); }
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) { return vbslq_f32(condition.data, a, b); }
INGOT_INLINE Floats at_least(Floats x, Floats low) { return vmaxq_f32(x, low); }
INGOT_INLINE Floats at_most(Floats x, Floats high) { return vminq_f32(x, high); }
INGOT_INLINE Floats abs(Floats x) { return vabsq_f32(x); }

#if defined(__aarch64__)
INGOT_INLINE bool any(Bools condition) { return vmaxvq_u32(condition.data) != 0; }
INGOT_INLINE Floats divide(Floats a, Floats b) { return vdivq_f32(a, b); }
INGOT_INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
INGOT_INLINE Floats floor(Floats x) { return vrndmq_f32(x); }
INGOT_INLINE Floats ceil(Floats x) { return vrndpq_f32(x); }
INGOT_INLINE Floats trunc(Floats x) { return vrndq_f32(x); }
INGOT_INLINE Floats round(Floats x) { return vrndnq_f32(x); }
INGOT_INLINE Floats round_small(Floats x) { return round(x); }
#else
INGOT_INLINE bool any(Bools condition) {
  return vget_lane_u64(vreinterpret_u64_u16(vmovn_u32(condition.data)), 0) != 0;
}
// The vector unit has only estimates of these.
INGOT_INLINE Floats divide(Floats a, Floats b) {
  return float32x4_t{a.data[0] / b.data[0], a.data[1] / b.data[1], a.data[2] / b.data[2], a.data[3] / b.data[3]};
}
INGOT_INLINE Floats sqrt(Floats x) {
  return float32x4_t{sqrtf(x.data[0]), sqrtf(x.data[1]), sqrtf(x.data[2]), sqrtf(x.data[3])};
}
/// Floats from 2^23 on have no bits behind the point.
INGOT_INLINE Floats round_small(Floats x) {
  const Floats large = vbslq_f32(vdupq_n_u32(detail::float_sign), x, Floats(0x1p23F));
  return opaque(x + large) - large;
}
using emulated::ceil;
using emulated::floor;
using emulated::round;
using emulated::trunc;
#endif

INGOT_INLINE Ints to_bits(Floats x) { return vreinterpretq_s32_f32(x); }
INGOT_INLINE Floats from_bits(Ints bits) { return vreinterpretq_f32_s32(bits); }
INGOT_INLINE Floats to_floats(Ints x) { return vcvtq_f32_s32(x); }
/// Truncates, and saturates; NaN gives 0.
INGOT_INLINE Ints to_ints(Floats x) { return vcvtq_s32_f32(x); }
INGOT_INLINE Ints to_small_ints(Floats x) { return to_ints(x); }

INGOT_INLINE Bools is_negative_zero(Floats x) { return {vceqq_s32(to_bits(x), Ints(INT32_MIN))}; }
INGOT_INLINE Bools is_nan(Floats x) {
#if INGOT_FAST_MATH
  return {vcgtq_s32(opaque(to_bits(x)) & INT32_MAX, Ints(int32_t(detail::float_infinity)))};
#else
  return !(x == x);
#endif
}

template <class T> INGOT_INLINE Floats load_converted(const T* from) {
  [[maybe_unused]] const auto* bytes = static_cast<const uint8_t*>(static_cast<const void*>(from));
  if constexpr (detail::is_same<T, Float16>) {
#if defined(__aarch64__)
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(bytes)));
#else
    return emulated::decode_halves(as_signed(vshll_n_u16(vreinterpret_u16_u8(vld1_u8(bytes)), 16)));
#endif
  } else if constexpr (detail::is_same<T, BFloat16>) {
    return vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_u8(vld1_u8(bytes)), 16));
  } else if constexpr (detail::is_same<T, int8_t>) {
    uint32_t four;
    memcpy(&four, from, sizeof four);
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(four)))));
  } else {
    return float32x4_t{float(from[0]), float(from[1]), float(from[2]), float(from[3])};
  }
}

INGOT_INLINE float first(Floats x) { return x.data[0]; }

/// Leaves the combination of all lanes in the first.
template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine combine) {
  x = combine(x, Floats(vextq_f32(x.data, x.data, 2)));
  return combine(x, Floats(vrev64q_f32(x)));
}

/// Lane i is lane number Source[i] of a followed by b.
template <int... Source> INGOT_INLINE Floats shuffle(Floats a, Floats b) {
#if defined(__clang__)
  return __builtin_shufflevector(a.data, b.data, Source...);
#else
  return __builtin_shuffle(a.data, b.data, int32x4_t{Source...});
#endif
}

INGOT_INLINE void transpose(Floats (&rows)[4]) {
  const float32x4x2_t even = vzipq_f32(rows[0], rows[2]);
  const float32x4x2_t odd = vzipq_f32(rows[1], rows[3]);
  const float32x4x2_t upper = vzipq_f32(even.val[0], odd.val[0]);
  const float32x4x2_t lower = vzipq_f32(even.val[1], odd.val[1]);
  rows[0] = upper.val[0], rows[1] = upper.val[1], rows[2] = lower.val[0], rows[3] = lower.val[1];
}

} // namespace simd::native
} // namespace INGOT_ABI
} // namespace ingot

#endif
