// Products of bytes for targets that multiply pairs of 16-bit numbers: even and odd bytes are widened where they lie.
//
// A target's integers.hpp includes this after its halves.hpp, which has:
//   Halves                    16-bit lanes in the member `bits`, whose +, -, *, << and >> wrap around
//   add_product(sums, x, w)   adds the products of both halves of each lane
//   odd_unsigned_bytes(x)     the upper byte of each half
//   widen_quads(p)            loads 2 * `lanes` bytes, with each quad in the order of widen_alternate()
//   has_byte_dot              whether the target has a faster way with bytes
#ifndef INGOT_SIMD_WIDENED_DOT_HPP
#define INGOT_SIMD_WIDENED_DOT_HPP

#define INGOT_SIMD_HAS_HALVES

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

INGOT_INLINE Ints broadcast_quad(const void* from) {
  int32_t quad;
  memcpy(&quad, from, sizeof quad);
  return {quad};
}

/// Of each quad of signed bytes, the first and third, or else the second and fourth.
template <int Odd> INGOT_INLINE Halves widen_alternate(Ints quads) {
  return (Odd != 0 ? Halves{quads} : Halves{quads} << 8) >> 8;
}

/// Unsigned bytes.
struct WidenedQuad {
  Ints even, odd;
  WidenedQuad() = default;
  INGOT_INLINE explicit WidenedQuad(Ints quads) : even(quads & Ints(0x00FF00FF)), odd(odd_unsigned_bytes(quads)) {}
  INGOT_INLINE explicit WidenedQuad(const uint8_t* from) : WidenedQuad(broadcast_quad(from)) {}
  INGOT_INLINE WidenedQuad(const int16_t* even_pair, const int16_t* odd_pair)
      : even(broadcast_quad(even_pair)), odd(broadcast_quad(odd_pair)) {}
};

/// Signed bytes.
struct WidenedQuads {
  Ints even, odd;
  WidenedQuads() = default;
  INGOT_INLINE explicit WidenedQuads(Ints quads)
      : even(widen_alternate<0>(quads).bits), odd(widen_alternate<1>(quads).bits) {}
  INGOT_INLINE explicit WidenedQuads(const int8_t* from) : WidenedQuads(load_ints(from)) {}
};

INGOT_INLINE Ints add_dot(Ints sums, WidenedQuad x, WidenedQuads w) {
  return add_product(add_product(sums, x.even, w.even), x.odd, w.odd);
}

/// The BlockDot of bytes.hpp, in which the weights are the unsigned side.
struct WidenedBlockDot {
  using Weights = WidenedQuad;
  static constexpr int32_t shift = 0;
  static constexpr int tile_rows = registers / 4 - 1;

  INGOT_INLINE static Weights weights(Ints quads) { return Weights(quads); }
  INGOT_INLINE static WidenedQuads inputs(const int8_t* from) { return WidenedQuads(broadcast_quad(from)); }
  INGOT_INLINE static Ints add(Ints sums, WidenedQuads x, Weights w) { return native::opaque(add_dot(sums, w, x)); }
  INGOT_INLINE static Ints total(Ints sums) { return sums; }
};

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot

#endif
