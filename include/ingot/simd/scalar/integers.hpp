// Integers in one lane. Include ingot/simd/integers.hpp instead.
#pragma once

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

template <class T> INGOT_INLINE Ints widen(const T* from) {
  return *from; // NOLINT(bugprone-signed-char-misuse): a number, not a character.
}
INGOT_INLINE void store_int8(int8_t* to, Ints x, Whole = {}) { *to = int8_t(x); }

inline constexpr int dot_tile_rows = 2;

using InputByte = int8_t;

INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) { return sums + x * w; }

struct InputQuad {
  const int8_t* bytes = nullptr;
  InputQuad() = default;
  INGOT_INLINE explicit InputQuad(const int8_t* from) : bytes(from) {}
};
using WeightQuads = InputQuad;
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
  return sums + x.bytes[0] * w.bytes[0] + x.bytes[1] * w.bytes[1] + x.bytes[2] * w.bytes[2] + x.bytes[3] * w.bytes[3];
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
