// The 16-bit lanes of WebAssembly, as widened_dot.hpp wants them. Include ingot/simd/integers.hpp instead.
#pragma once

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// Relaxed SIMD's product of bytes is exact only if one side has 7 bits.
inline constexpr bool has_byte_dot = false;

INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) { return sums + Ints(wasm_i32x4_dot_i16x8(x, w)); }

struct Halves {
  Ints bits;
};

INGOT_INLINE Halves operator+(Halves a, Halves b) { return {wasm_i16x8_add(a.bits, b.bits)}; }
INGOT_INLINE Halves operator-(Halves a, Halves b) { return {wasm_i16x8_sub(a.bits, b.bits)}; }
INGOT_INLINE Halves operator*(Halves x, int16_t factor) { return {wasm_i16x8_mul(x.bits, wasm_i16x8_splat(factor))}; }
INGOT_INLINE Halves operator<<(Halves x, int count) { return {wasm_i16x8_shl(x.bits, uint32_t(count))}; }
INGOT_INLINE Halves operator>>(Halves x, int count) { return {wasm_i16x8_shr(x.bits, uint32_t(count))}; }
INGOT_INLINE Ints odd_unsigned_bytes(Ints quads) { return wasm_u16x8_shr(quads, 8); }

INGOT_INLINE Halves widen_quads(const int8_t* from) {
  const v128_t halves = wasm_i16x8_load8x8(from);
  return {wasm_i16x8_shuffle(halves, halves, 0, 2, 1, 3, 4, 6, 5, 7)};
}

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
