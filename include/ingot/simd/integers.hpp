// Vectors of 32-bit integers, and the products of bytes that quantised kernels add up in them.
//
// The integers.hpp of each target has:
//   widen(p)                     loads `lanes` 8-bit or 16-bit integers
//   store_int8(p, x)             stores `lanes` integers that lie in the range of int8_t
//   InputByte                    the signedness that its products want of the inputs; weights are always signed
//   InputQuad(p)                 four neighbouring inputs, in every lane
//   WeightQuads(p)               four weights for each lane
//   add_dot(sums, x, w)          adds the four products in each lane, exactly
//   add_product(sums, x, w)      for widened inputs, and weights of 16 bits
//   dot_tile_rows                the rows of the widest tile of add_dot that stays in registers
// It may also replace what stands under an INGOT_SIMD_HAS_ macro here, and then defines that macro. widened_dot.hpp
// adds HALVES, for kernels/integer/winograd.hpp, and x86 adds SATURATING_DOT, for kernels/integer/outliers.hpp.
#ifndef INGOT_SIMD_INTEGERS_HPP
#define INGOT_SIMD_INTEGERS_HPP

#include "ingot/core/view.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

using Ints = native::Ints;

INGOT_INLINE Ints load_ints(const void* from) { return native::load_bits(from); }
INGOT_INLINE void store_ints(void* to, Ints x, Whole = {}) { native::store_bits(to, x); }
INGOT_INLINE void store_ints(void* to, Ints x, Index count) {
  int32_t values[lanes];
  store_ints(values, x);
  memcpy(to, values, size_t(count) * sizeof(int32_t));
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#include INGOT_SIMD_INTEGERS

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

using native::max_ints;
using native::shift_left;
using native::shift_right;

INGOT_INLINE Vec to_floats(Ints x) { return native::to_floats(x); }
INGOT_INLINE Vec from_bits(Ints bits) { return native::from_bits(bits); }

/// The nearest integers, ties to even, plus `offset`. Magnitudes must be below 2^22.
INGOT_INLINE Ints round_to_ints(Vec x, int32_t offset = 0) {
  // Floats near 1.5 * 2^23 are whole numbers, and their bits count up with them.
  return native::to_bits((x + 12582912.0F).raw) + Ints(offset - 0x4B400000);
}

INGOT_INLINE Ints load_int8(const int8_t* from, Whole = {}) { return widen(from); }

#if !defined(INGOT_SIMD_HAS_BYTE_MASKS)
INGOT_INLINE Ints load_int8(const int8_t* from, Index count) {
  int8_t padded[lanes] = {};
  for (Index i = 0; i < lanes && i < count; ++i) padded[i] = from[i];
  return widen(padded);
}
INGOT_INLINE void store_int8(int8_t* to, Ints x, Index count) {
  int8_t values[lanes];
  store_int8(values, x);
  for (Index i = 0; i < lanes && i < count; ++i) to[i] = values[i];
}
#endif

/// Call on each sum after its loop. GCC otherwise carries it through the loop twice, as vectors of two types.
INGOT_INLINE void settle([[maybe_unused]] Ints& sum) {
#if INGOT_LANES > 1
  sum = native::opaque(sum);
#endif
}

/// Prefetches what lies `distance` bytes on, even outside the array.
INGOT_INLINE void prefetch_beyond(const void* from, Index distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): arithmetic on the pointer would be undefined
  prefetch_outer(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + uintptr_t(distance)));
}

/// to[i] = from[i] ^ flip
INGOT_INLINE void copy_flipped(uint8_t* to, const uint8_t* from, Index count, uint8_t flip) {
  constexpr Index step = 4 * lanes;
  const Ints flips(int32_t(flip * 0x01010101U));
  Index i = 0;
  for (; i + step <= count; i += step) store_ints(to + i, load_ints(from + i) ^ flips);
#if defined(INGOT_SIMD_HAS_BYTE_MASKS)
  copy_flipped_tail(to, from, i, count, flips);
#else
  if (i == count) return;
  if (i > 0) return store_ints(to + count - step, load_ints(from + count - step) ^ flips);
  for (; i < count; ++i) to[i] = uint8_t(from[i] ^ flip);
#endif
}

#if !defined(INGOT_SIMD_HAS_STORE_ROUNDED)
/// Whether store_rounded() takes this type of count.
template <class Count> inline constexpr bool stores_rounded = false;
/// Rounds four vectors, adds `zero`, raises them to `lowest`, and stores them `stride` apart. None may then exceed 127.
template <class Stride, class Count>
void store_rounded(int8_t* to, Stride stride, const Vec (&x)[4], int32_t zero, int32_t lowest, Count count);
#endif

#if !defined(INGOT_SIMD_HAS_WIDE_TAPS)
/// The products of a depthwise convolution, for weights of 16 bits. Each lane holds `count` taps of one channel.
struct WideTaps {
  static constexpr int count = 1;
  /// Interleaves `lanes` bytes from each of the first `Rows` rows, and flips them. Any other taps are arbitrary.
  template <int Rows> INGOT_INLINE static Ints load(const uint8_t* const* rows, uint8_t flip) {
    return widen(at<int8_t>(rows[0], 0)) ^ Ints(flip == 0 ? 0 : -128);
  }
  INGOT_INLINE static Ints add(Ints sums, Ints x, Ints weights) { return add_product(sums, x, weights); }
};
#endif

#if !defined(INGOT_SIMD_HAS_NARROW_TAPS)
/// The same for weights of 8 bits.
using NarrowTaps = WideTaps;
#endif

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
