// Vectors of 32-bit words, for kernels that choose among bit patterns. The scalar build has none.
#ifndef INGOT_SIMD_WORDS_HPP
#define INGOT_SIMD_WORDS_HPP

#include "ingot/simd/vec.hpp"

#if INGOT_LANES > 1
namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

using Words = native::Ints;

INGOT_INLINE Words load_words(const int32_t* from) { return native::load_bits(from); }
/// Of (x, a, b): `x` in the lanes where a > b as signed numbers, and zero in the others.
using native::keep_where_greater;
/// `value` in the lanes where `mask` has all bits set, and zero where it has none.
INGOT_INLINE Vec keep_where(Words mask, float value) { return native::from_bits(mask & native::to_bits(value)); }

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
#endif

#endif
