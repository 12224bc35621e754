// Bytes and halves in WebAssembly. Include ingot/simd/bytes.hpp instead.
#pragma once

#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

INGOT_INLINE Ints max_bytes(Ints a, Ints b) { return wasm_i8x16_max(a, b); }

INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero) {
  return wasm_i16x8_sub(wasm_i16x8_load8x8(from), wasm_i16x8_splat(int16_t(zero)));
}

INGOT_INLINE Ints add_halves_dot(Ints sums, Ints a, Ints b) { return add_product(sums, a, b); }

#if defined(__wasm_relaxed_simd__)
/// 4-bit weights have fewer than the 7 bits that this product allows.
struct RelaxedBlockDot {
  using Weights = Ints;
  static constexpr int32_t shift = 0;
  static constexpr int tile_rows = registers / 4;

  INGOT_INLINE static Ints weights(Ints quads) { return quads; }
  INGOT_INLINE static Ints inputs(const int8_t* from) { return broadcast_quad(from); }
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints w) { return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(x, w, sums); }
  INGOT_INLINE static Ints total(Ints sums) { return sums; }
};

template <int Bits> using BlockDot = detail::Conditional<Bits == 4, RelaxedBlockDot, WidenedBlockDot>;
#else
template <int Bits> using BlockDot = WidenedBlockDot;
#endif

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
