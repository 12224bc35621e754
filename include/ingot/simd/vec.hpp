// The vector of floats that every kernel computes with. In the scalar build it has one lane.
#ifndef INGOT_SIMD_VEC_HPP
#define INGOT_SIMD_VEC_HPP

#include "ingot/core/extent.hpp"

#include INGOT_SIMD_FLOATS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr Index lanes = INGOT_LANES;
inline constexpr int registers = native::registers;

/// The lane count of a whole vector. Passed as a `count`, it selects the plain load or store at compile time.
using Whole = Fixed<lanes>;

/// The outcome of a comparison, lane by lane.
struct Mask {
  native::Bools raw;
};

INGOT_INLINE Mask operator&&(Mask a, Mask b) { return {a.raw && b.raw}; }
INGOT_INLINE Mask operator||(Mask a, Mask b) { return {a.raw || b.raw}; }
INGOT_INLINE Mask operator!(Mask a) { return {!a.raw}; }
INGOT_INLINE Mask operator!=(Mask a, Mask b) { return {a.raw != b.raw}; }
INGOT_INLINE Mask operator==(Mask a, Mask b) { return !(a != b); }
INGOT_INLINE bool any(Mask condition) { return native::any(condition.raw); }

struct Vec {
  native::Floats raw;

  Vec() = default;
  /// Broadcasts, so that numbers mix with vectors in expressions.
  INGOT_INLINE Vec(float value) : raw(value) {}
#if INGOT_LANES > 1
  INGOT_INLINE Vec(native::Floats value) : raw(value) {}
#endif
};

/// Keeps the compiler from simplifying across this value, where a rounding is the point.
INGOT_INLINE Vec opaque(Vec x) { return native::opaque(x.raw); }

/// Under -ffast-math, keeps each step where it was written: another order may overflow, or cancel.
INGOT_INLINE Vec in_order(Vec x) { return INGOT_FAST_MATH ? opaque(x) : x; }

#if defined(__clang__) && __clang_major__ >= 13 && !INGOT_FAST_MATH
// Clang may reorder and yet set no macro, as under -ffast-math -fno-finite-math-only. Its pragma reaches no intrinsic,
// so these work on its own vector types.
#if INGOT_LANES > 1
INGOT_INLINE auto builtin(Vec x) { return x.raw.data; }
#else
INGOT_INLINE float builtin(Vec x) { return x.raw; }
#endif
INGOT_INLINE Vec operator+(Vec a, Vec b) {
#pragma clang fp reassociate(off)
  return native::Floats(builtin(a) + builtin(b));
}
INGOT_INLINE Vec operator-(Vec a, Vec b) {
#pragma clang fp reassociate(off)
  return native::Floats(builtin(a) - builtin(b));
}
INGOT_INLINE Vec operator*(Vec a, Vec b) {
#pragma clang fp reassociate(off)
  return native::Floats(builtin(a) * builtin(b));
}
#else
INGOT_INLINE Vec operator+(Vec a, Vec b) { return in_order(a.raw + b.raw); }
INGOT_INLINE Vec operator-(Vec a, Vec b) { return in_order(a.raw - b.raw); }
INGOT_INLINE Vec operator*(Vec a, Vec b) { return in_order(a.raw * b.raw); }
#endif
INGOT_INLINE Vec operator/(Vec a, Vec b) { return in_order(native::divide(a.raw, in_order(b).raw)); }
INGOT_INLINE Vec operator-(Vec a) { return native::negate(a.raw); }
INGOT_INLINE Vec& operator+=(Vec& a, Vec b) { return a = a + b; }
INGOT_INLINE Vec& operator*=(Vec& a, Vec b) { return a = a * b; }

INGOT_INLINE Mask operator==(Vec a, Vec b) { return {a.raw == b.raw}; }
INGOT_INLINE Mask operator!=(Vec a, Vec b) { return !(a == b); }
INGOT_INLINE Mask operator<(Vec a, Vec b) { return {a.raw < b.raw}; }
INGOT_INLINE Mask operator<=(Vec a, Vec b) { return {a.raw <= b.raw}; }
INGOT_INLINE Mask operator>(Vec a, Vec b) { return b < a; }
INGOT_INLINE Mask operator>=(Vec a, Vec b) { return b <= a; }

INGOT_INLINE Vec broadcast(float value) { return value; }
INGOT_INLINE Vec zero() { return 0.0F; }
INGOT_INLINE Vec infinity() { return scalar::infinity<float>(); }

/// a * b + c, rounded once where the target can.
INGOT_INLINE Vec fma(Vec a, Vec b, Vec c) { return native::fma(a.raw, b.raw, c.raw); }
#if defined(INGOT_SIMD_HAS_SCALAR_FACTORS)
inline constexpr bool has_scalar_factors = true;
INGOT_INLINE Vec fma(float a, Vec b, Vec c) { return native::fma_by_scalar(a, b.raw, c.raw); }
#else
inline constexpr bool has_scalar_factors = false;
#endif
INGOT_INLINE Vec select(Mask condition, Vec a, Vec b) { return native::select(condition.raw, a.raw, b.raw); }
INGOT_INLINE Mask is_nan(Vec x) { return {native::is_nan(x.raw)}; }
INGOT_INLINE Mask is_negative_zero(Vec x) { return {native::is_negative_zero(x.raw)}; }

/// One instruction each. A NaN in x stays; the bound must not be NaN.
INGOT_INLINE Vec at_least(Vec x, Vec low) { return native::at_least(x.raw, low.raw); }
INGOT_INLINE Vec at_most(Vec x, Vec high) { return native::at_most(x.raw, high.raw); }
INGOT_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

/// NaN where either operand is.
INGOT_INLINE Vec max(Vec a, Vec b) { return select(is_nan(b), b, at_least(a, b)); }
INGOT_INLINE Vec min(Vec a, Vec b) { return select(is_nan(b), b, at_most(a, b)); }

INGOT_INLINE Vec abs(Vec x) { return native::abs(x.raw); }
INGOT_INLINE Vec sqrt(Vec x) { return native::sqrt(x.raw); }
INGOT_INLINE Vec floor(Vec x) { return native::floor(x.raw); }
INGOT_INLINE Vec ceil(Vec x) { return native::ceil(x.raw); }
INGOT_INLINE Vec trunc(Vec x) { return native::trunc(x.raw); }
/// To the nearest integer, halves to even.
INGOT_INLINE Vec round(Vec x) { return native::round(x.raw); }

// No load or store needs alignment. With a count, in [0, lanes], only that many elements are touched, and the other
// lanes load as zero.
INGOT_INLINE Vec load(const float* from, Whole = {}) { return native::load(from); }
INGOT_INLINE Vec load(const float* from, Index count) { return native::load_first(from, count); }
INGOT_INLINE void store(float* to, Vec x, Whole = {}) { native::store(to, x.raw); }
INGOT_INLINE void store(float* to, Vec x, Index count) { native::store_first(to, x.raw, count); }
template <Index Count> INGOT_INLINE Vec load(const float* from, Fixed<Count>) {
  return native::load_exactly<Count>(from);
}
template <Index Count> INGOT_INLINE void store(float* to, Vec x, Fixed<Count>) {
  native::store_exactly<Count>(to, x.raw);
}

/// 0, 1, 2 and so on.
INGOT_INLINE Vec lane_numbers() {
  static constexpr float numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

/// x with `filler` in the lanes from `count` on.
INGOT_INLINE Vec keep_first(Vec x, Whole, Vec /*filler*/) { return x; }
INGOT_INLINE Vec keep_first(Vec x, Index count, Vec filler) { return select(lane_numbers() < float(count), x, filler); }

INGOT_INLINE float first(Vec x) { return native::first(x.raw); }

/// Combines all lanes into one number, in a fixed order.
template <class Combine> INGOT_INLINE float fold_lanes(Vec x, Combine combine) {
  return native::first(
      native::fold_lanes(x.raw, [&](Vec a, Vec b) INGOT_INLINE_LAMBDA { return Vec(combine(a, b)).raw; }));
}
INGOT_INLINE float sum_lanes(Vec x) {
  return fold_lanes(x, [](Vec a, Vec b) INGOT_INLINE_LAMBDA { return a + b; });
}
INGOT_INLINE float max_lanes(Vec x) {
  return fold_lanes(x, [](Vec a, Vec b) INGOT_INLINE_LAMBDA { return max(a, b); });
}

/// Transposes a square of lanes x lanes numbers.
INGOT_INLINE void transpose(Vec (&rows)[lanes]) {
  native::Floats raw[lanes];
  INGOT_UNROLL
  for (Index i = 0; i < lanes; ++i) raw[i] = rows[i].raw;
  native::transpose(raw);
  INGOT_UNROLL
  for (Index i = 0; i < lanes; ++i) rows[i] = raw[i];
}

/// Asks for the cache line at `address`, which need not be valid.
INGOT_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) && INGOT_LANES > 1
  __builtin_prefetch(address);
#endif
}

/// The same, but only as far as the second cache: for what is needed much later.
INGOT_INLINE void prefetch_outer([[maybe_unused]] const void* address) {
#if defined(__GNUC__) && INGOT_LANES > 1
  __builtin_prefetch(address, 0, 2);
#endif
}

/// Comes before a loop that needs nearly all registers. With only 16, GCC would keep the constants of the code after
/// the loop in some, and spill the loop's sums.
INGOT_INLINE void free_registers() {
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__) && (INGOT_LANES == 4 || INGOT_LANES == 8)
  __asm__ volatile("" ::
                       : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                         "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
#endif
}

/// Calls body(start, count) for each vector of a run of `size` elements; count is Whole but for the last.
template <class Size, class Body> INGOT_INLINE void for_each_vector(Size size, Body body) {
  const Index whole = size - size % lanes;
  if constexpr (bound_of<Size> >= lanes) {
    for (Index start = 0; start < whole; start += lanes) body(start, Whole{});
  }
  if constexpr (is_fixed<Size>) {
    if constexpr (Size::value % lanes != 0) body(whole, Fixed<Size::value % lanes>{});
  } else if constexpr (lanes > 1) {
    if (whole < size) body(whole, size - whole);
  }
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
