// Loads and stores of other element types than float, and with a stride.
#ifndef INGOT_SIMD_MEMORY_HPP
#define INGOT_SIMD_MEMORY_HPP

#include "ingot/simd/shuffle.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// Loads integers, bools or small floats, converted.
template <class T, class Count = Whole> INGOT_INLINE Vec load(const T* from, Count count = {}) {
  if constexpr (detail::is_same<T, float>) {
    return native::load_first(from, count);
  } else if constexpr (detail::is_same<Count, Whole>) {
    return native::load_converted(from);
  } else {
    T padded[lanes] = {};
    memcpy(padded, from, size_t(count) * sizeof(T));
    return native::load_converted(padded);
  }
}

/// Stores as float, Float16, BFloat16, bool (whether not zero), or an integer of at most 32 bits (as
/// scalar::to_integer converts).
template <class T, class Count = Whole> INGOT_INLINE void store(T* to, Vec x, Count count = {}) {
  if constexpr (detail::is_same<T, float>) {
    native::store_first(to, x.raw, count);
  } else if constexpr (!detail::is_same<Count, Whole>) {
    T values[lanes];
    store(values, x);
    memcpy(to, values, size_t(count) * sizeof(T));
  } else if constexpr (detail::is_same<T, Float16>) {
    native::store_halves(to, x.raw);
  } else if constexpr (detail::is_same<T, BFloat16>) {
    // To the nearest, and ties to even. The carry could turn a NaN into a number, so that first loses its payload.
    using native::Ints;
    const Ints bits = native::to_bits(x.raw);
    const Ints nan = (bits & Ints(INT32_MIN)) | Ints(int32_t(detail::float_nan));
    const Ints safe = native::to_bits(select(is_nan(x), native::from_bits(nan), x).raw);
    native::store_upper_halves(to, safe + Ints(0x7FFF) + (native::shift_right(safe, 16) & Ints(1)));
  } else if constexpr (detail::is_same<T, bool>) {
    native::store_low_bits(static_cast<uint8_t*>(static_cast<void*>(to)),
                           native::to_small_ints(select(x != 0.0F, 1.0F, 0.0F).raw));
  } else {
    static_assert(sizeof(T) < 4 || detail::is_same<T, int32_t>, "no vector store for this element type");
    native::store_low_bits(to, native::to_ints(x.raw));
  }
}

/// Loads `count` elements that lie `stride` apart. Fixed strides of 0 and 1 cost one instruction.
template <class T, class Stride, class Count> INGOT_INLINE Vec load_strided(const T* from, Stride stride, Count count) {
  if constexpr (is_fixed_at<Stride, 0>) {
    return float(*from);
  } else if constexpr (is_fixed_at<Stride, 1>) {
    return load(from, count);
  } else if constexpr (is_short_stride<Stride> && detail::is_same<T, float> && detail::is_same<Count, Whole>) {
    return load_every<int(Stride::value)>(from);
  } else {
    if (stride == 1) return load(from, count);
    float values[lanes] = {};
    for (Index i = 0; i < count; ++i) values[i] = float(from[i * stride]);
    return load(values);
  }
}

template <class T, class Stride, class Count>
INGOT_INLINE void store_strided(T* to, Stride stride, Vec x, Count count) {
  if constexpr (is_fixed_at<Stride, 1>) {
    store(to, x, count);
  } else {
    if (stride == 1) return store(to, x, count);
    T values[lanes];
    store(values, x);
    for (Index i = 0; i < count; ++i) to[i * stride] = values[i];
  }
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
