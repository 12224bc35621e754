// Pairs of bfloat16, which some processors multiply in the time that they take for single floats.
#ifndef INGOT_SIMD_PAIRS_HPP
#define INGOT_SIMD_PAIRS_HPP

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {

struct BFloat16Pair {
  BFloat16 halves[2];
};

namespace simd {

/// A pair in each lane.
using Pairs = native::Ints;

INGOT_INLINE Pairs load_pairs(const BFloat16Pair* from) { return native::load_bits(from); }
INGOT_INLINE Pairs broadcast_pair(const BFloat16Pair& pair) {
  int32_t bits;
  memcpy(&bits, &pair, sizeof bits);
  return Pairs(bits);
}

#if defined(INGOT_SIMD_HAS_PAIR_PRODUCTS)
/// How many calls of add_pair_products() it takes to add both products of a pair.
inline constexpr int pair_passes = 1;

INGOT_INLINE Vec add_pair_products(Vec sums, Pairs a, Pairs b, int /*pass*/) {
  return native::add_pair_products(sums.raw, a, b);
}
#else
inline constexpr int pair_passes = 2;

/// A product of two bfloat16 is exact as a float, so this rounds as the instructions do.
INGOT_INLINE Vec add_pair_products(Vec sums, Pairs a, Pairs b, int pass) {
  const auto half = [pass](Pairs pairs) INGOT_INLINE_LAMBDA {
    return Vec(native::from_bits(pass == 0 ? pairs & Pairs(-0x10000) : native::shift_left(pairs, 16)));
  };
  return fma(half(a), half(b), sums);
}
#endif

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
