// The integer instructions of Helium. Include ingot/simd/integers.hpp instead.
#pragma once

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

INGOT_INLINE Ints widen(const int8_t* from) { return vldrbq_s32(from); }
INGOT_INLINE Ints widen(const uint8_t* from) { return native::as_signed(vldrbq_u32(from)); }
INGOT_INLINE Ints widen(const int16_t* from) { return vldrhq_s32(from); }

INGOT_INLINE void store_int8(int8_t* to, Ints x, Whole = {}) { vstrbq_s32(to, x); }

inline constexpr int dot_tile_rows = 2;

using InputByte = int8_t;

INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) { return sums + x * w; }

struct InputQuad {
  const int8_t* bytes;
  INGOT_INLINE explicit InputQuad(const int8_t* from) : bytes(from) {}
};
struct WeightQuads {
  Ints bytes;
  WeightQuads() = default;
  INGOT_INLINE explicit WeightQuads(const int8_t* from) : bytes(native::load_bits(from)) {}
};
/// Helium's own dot product adds up all lanes, which only the kernels for microcontrollers can use.
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
  INGOT_UNROLL
  for (int i = 0; i < 4; ++i) sums = vmlaq_n_s32(sums, native::shift_left(w.bytes, 24 - 8 * i) >> 24, x.bytes[i]);
  return sums;
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
