// The vector unit of WebAssembly. Include ingot/simd/vec.hpp instead.
#pragma once

#include <math.h>
#include <string.h>
#include <wasm_simd128.h>

#include "ingot/core/arithmetic.hpp"
#include "ingot/simd/emulation.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::native {

/// The engine allocates them, and x86-64 has no more.
inline constexpr int registers = 16;

/// Zero, which the compiler cannot know of a weak symbol.
extern const v128_t unknown_zero;
__attribute__((weak, visibility("hidden"))) const v128_t unknown_zero = {}; // NOLINT(misc-definitions-in-headers)

/// LLVM repeats a constant wherever it is used, and an engine then builds it from several instructions each time. A
/// value that seems to vary is made before the loop.
INGOT_INLINE v128_t splat(int32_t bits) {
  return __builtin_constant_p(bits) && bits != 0 ? wasm_i32x4_splat(bits) ^ unknown_zero : wasm_i32x4_splat(bits);
}

struct Bools {
  v128_t data;
};

struct Floats {
  using Lanes = float __attribute__((vector_size(16)));
  Lanes data;

  Floats() = default;
  INGOT_INLINE Floats(Lanes lanes) : data(lanes) {}
  INGOT_INLINE Floats(v128_t bits) : data(Lanes(bits)) {}
  INGOT_INLINE Floats(float value) : data(Lanes(splat(detail::bit_cast<int32_t>(value)))) {}
  INGOT_INLINE operator v128_t() const { return v128_t(data); }
};

struct Ints {
  v128_t data;

  Ints() = default;
  INGOT_INLINE Ints(v128_t lanes) : data(lanes) {}
  INGOT_INLINE Ints(int32_t value) : data(splat(value)) {}
  INGOT_INLINE operator v128_t() const { return data; }
};

INGOT_INLINE Bools operator&&(Bools a, Bools b) { return {a.data & b.data}; }
INGOT_INLINE Bools operator||(Bools a, Bools b) { return {a.data | b.data}; }
INGOT_INLINE Bools operator!=(Bools a, Bools b) { return {a.data ^ b.data}; }
INGOT_INLINE Bools operator!(Bools a) { return {~a.data}; }
INGOT_INLINE bool any(Bools condition) { return wasm_v128_any_true(condition.data); }

INGOT_INLINE Floats operator+(Floats a, Floats b) { return a.data + b.data; }
INGOT_INLINE Floats operator-(Floats a, Floats b) { return a.data - b.data; }
INGOT_INLINE Floats operator*(Floats a, Floats b) { return a.data * b.data; }
INGOT_INLINE Bools operator==(Floats a, Floats b) { return {wasm_f32x4_eq(a, b)}; }
INGOT_INLINE Bools operator<(Floats a, Floats b) { return {wasm_f32x4_lt(a, b)}; }
INGOT_INLINE Bools operator<=(Floats a, Floats b) { return {wasm_f32x4_le(a, b)}; }

INGOT_INLINE Ints operator+(Ints a, Ints b) { return wasm_i32x4_add(a, b); }
INGOT_INLINE Ints operator-(Ints a, Ints b) { return wasm_i32x4_sub(a, b); }
INGOT_INLINE Ints operator*(Ints a, Ints b) { return wasm_i32x4_mul(a, b); }
INGOT_INLINE Ints operator&(Ints a, Ints b) { return a.data & b.data; }
INGOT_INLINE Ints operator|(Ints a, Ints b) { return a.data | b.data; }
INGOT_INLINE Ints operator^(Ints a, Ints b) { return a.data ^ b.data; }
INGOT_INLINE Ints operator>>(Ints x, int count) { return wasm_i32x4_shr(x, uint32_t(count)); }
INGOT_INLINE Ints shift_right(Ints x, int count) { return x >> count; }
INGOT_INLINE Ints shift_left(Ints x, int count) { return wasm_i32x4_shl(x, uint32_t(count)); }
INGOT_INLINE Ints max_ints(Ints a, Ints b) { return wasm_i32x4_max(a, b); }
INGOT_INLINE Ints keep_where_greater(Ints x, Ints a, Ints b) { return x.data & wasm_i32x4_gt(a, b); }

/// LLVM 19 crashes on a vector in an asm statement. Only -ffast-math could simplify across one.
template <class Batch> INGOT_INLINE Batch opaque(Batch x) {
#if INGOT_FAST_MATH
  const volatile auto stored = x.data;
  x.data = stored;
#endif
  return x;
}

#if defined(__wasm_relaxed_simd__)
INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) { return wasm_f32x4_relaxed_madd(a, b, c); }
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) {
  return wasm_i32x4_relaxed_laneselect(a, b, condition.data);
}
#else
INGOT_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
INGOT_INLINE Floats select(Bools condition, Floats a, Floats b) { return wasm_v128_bitselect(a, b, condition.data); }
#endif
INGOT_INLINE Floats negate(Floats x) { return wasm_f32x4_neg(x); }
INGOT_INLINE Floats divide(Floats a, Floats b) { return wasm_f32x4_div(a, b); }
// These give their first operand when either is NaN, and are one instruction on x86.
INGOT_INLINE Floats at_least(Floats x, Floats low) { return wasm_f32x4_pmax(x, low); }
INGOT_INLINE Floats at_most(Floats x, Floats high) { return wasm_f32x4_pmin(x, high); }
INGOT_INLINE Floats abs(Floats x) { return wasm_f32x4_abs(x); }
INGOT_INLINE Floats sqrt(Floats x) { return wasm_f32x4_sqrt(x); }
INGOT_INLINE Floats floor(Floats x) { return wasm_f32x4_floor(x); }
INGOT_INLINE Floats ceil(Floats x) { return wasm_f32x4_ceil(x); }
INGOT_INLINE Floats trunc(Floats x) { return wasm_f32x4_trunc(x); }
INGOT_INLINE Floats round(Floats x) { return wasm_f32x4_nearest(x); }
INGOT_INLINE Floats round_small(Floats x) { return round(x); }

INGOT_INLINE Ints to_bits(Floats x) { return v128_t(x.data); }
INGOT_INLINE Floats from_bits(Ints bits) { return bits.data; }
INGOT_INLINE Floats to_floats(Ints x) { return wasm_f32x4_convert_i32x4(x); }
/// Truncates, and saturates; NaN gives 0.
INGOT_INLINE Ints to_ints(Floats x) { return wasm_i32x4_trunc_sat_f32x4(x); }
INGOT_INLINE Ints to_small_ints(Floats x) { return to_ints(x); }

INGOT_INLINE Bools is_negative_zero(Floats x) { return {wasm_i32x4_eq(x, Ints(INT32_MIN))}; }
INGOT_INLINE Bools is_nan(Floats x) {
#if INGOT_FAST_MATH
  return {wasm_i32x4_gt(opaque(to_bits(x)) & INT32_MAX, Ints(int32_t(detail::float_infinity)))};
#else
  return {wasm_f32x4_ne(x, x)};
#endif
}

INGOT_INLINE Floats load(const float* from) { return wasm_v128_load(from); }
INGOT_INLINE void store(float* to, Floats x) { wasm_v128_store(to, x); }
INGOT_INLINE Ints load_bits(const void* from) { return wasm_v128_load(from); }
INGOT_INLINE void store_bits(void* to, Ints x) { wasm_v128_store(to, x); }

INGOT_INLINE Floats load_first(const float* from, Index count) {
  if (count == 4) return load(from);
  if (count < 2) return count == 1 ? Floats(wasm_v128_load32_zero(from)) : Floats(0.0F);
  const v128_t two = wasm_v128_load64_zero(from);
  return count == 3 ? wasm_v128_load32_lane(from + 2, two, 2) : two;
}
INGOT_INLINE void store_first(float* to, Floats x, Index count) {
  if (count == 4) return store(to, x);
  if (count == 1) wasm_v128_store32_lane(to, x, 0);
  if (count >= 2) wasm_v128_store64_lane(to, x, 0);
  if (count == 3) wasm_v128_store32_lane(to + 2, x, 2);
}
template <Index Count> INGOT_INLINE Floats load_exactly(const float* from) { return load_first(from, Count); }
template <Index Count> INGOT_INLINE void store_exactly(float* to, Floats x) { store_first(to, x, Count); }

/// Loads four 8-bit or 16-bit integers.
template <class T> INGOT_INLINE Ints load_widened(const T* from) {
  if constexpr (sizeof(T) == 2) {
    return scalar::is_signed<T> ? wasm_i32x4_load16x4(from) : wasm_u32x4_load16x4(from);
  } else if constexpr (scalar::is_signed<T>) {
    return wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from)));
  } else {
    return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
  }
}

template <class T> INGOT_INLINE Floats load_converted(const T* from) {
  if constexpr (detail::is_same<T, Float16>) {
    return emulated::decode_halves(shift_left(wasm_u32x4_load16x4(from), 16));
  } else if constexpr (detail::is_same<T, BFloat16>) {
    return from_bits(shift_left(wasm_u32x4_load16x4(from), 16));
  } else if constexpr (detail::is_same<T, int8_t> || detail::is_same<T, uint8_t>) {
    return to_floats(load_widened(from));
  } else {
    return Floats::Lanes{float(from[0]), float(from[1]), float(from[2]), float(from[3])};
  }
}
INGOT_INLINE void store_upper_halves(void* to, Ints x) {
  wasm_v128_store64_lane(to, wasm_i16x8_narrow_i32x4(x >> 16, x >> 16), 0);
}
template <class T> INGOT_INLINE void store_low_bits(T* to, Ints x) {
  for (int i = 0; i < 4; ++i) to[i] = T(x.data[i]);
}
INGOT_INLINE void store_halves(Float16* to, Floats x) {
  for (int i = 0; i < 4; ++i) to[i] = Float16(x.data[i]);
}

INGOT_INLINE float first(Floats x) { return x.data[0]; }

/// Lane i is lane number Source[i] of a followed by b.
template <int... Source> INGOT_INLINE Floats shuffle(Floats a, Floats b) {
  return __builtin_shufflevector(a.data, b.data, Source...);
}

/// Leaves the combination of all lanes in the first.
template <class Combine> INGOT_INLINE Floats fold_lanes(Floats x, Combine combine) {
  x = combine(x, shuffle<2, 3, 0, 1>(x, x));
  return combine(x, shuffle<1, 0, 3, 2>(x, x));
}

INGOT_INLINE void transpose(Floats (&rows)[4]) {
  const Floats low[] = {shuffle<0, 4, 1, 5>(rows[0], rows[1]), shuffle<0, 4, 1, 5>(rows[2], rows[3])};
  const Floats high[] = {shuffle<2, 6, 3, 7>(rows[0], rows[1]), shuffle<2, 6, 3, 7>(rows[2], rows[3])};
  rows[0] = shuffle<0, 1, 4, 5>(low[0], low[1]);
  rows[1] = shuffle<2, 3, 6, 7>(low[0], low[1]);
  rows[2] = shuffle<0, 1, 4, 5>(high[0], high[1]);
  rows[3] = shuffle<2, 3, 6, 7>(high[0], high[1]);
}

} // namespace simd::native

} // namespace INGOT_ABI
} // namespace ingot
