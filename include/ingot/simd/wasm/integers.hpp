// The integer instructions of WebAssembly. Include ingot/simd/integers.hpp instead.
#pragma once

#include "ingot/simd/wasm/halves.hpp"
// After the operations that it builds on.
#include "ingot/simd/widened_dot.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

template <class T> INGOT_INLINE Ints widen(const T* from) { return native::load_widened(from); }

INGOT_INLINE void store_int8(int8_t* to, Ints x, Whole = {}) {
  const v128_t halves = wasm_i16x8_narrow_i32x4(x, x);
  wasm_v128_store32_lane(to, wasm_i8x16_narrow_i16x8(halves, halves), 0);
}

inline constexpr int dot_tile_rows = 4;

using InputByte = uint8_t;
using InputQuad = WidenedQuad;
using WeightQuads = WidenedQuads;

#define INGOT_SIMD_HAS_WIDE_TAPS
struct WideTaps {
  static constexpr int count = 2;
  template <int Rows> INGOT_INLINE static Ints load(const uint8_t* const* rows, uint8_t flip) {
    const v128_t first = wasm_v128_load32_zero(rows[0]), second = wasm_v128_load32_zero(rows[Rows - 1]);
    const v128_t bytes = wasm_i8x16_shuffle(first, second, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return Ints(wasm_u16x8_extend_low_u8x16(bytes)) ^ Ints(flip * 0x00010001);
  }
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints weights) { return add_product(sums, x, weights); }
};

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
