// Plain C++, in loops of fixed length that compilers vectorise. Include ingot/simd/micro.hpp instead.
#ifndef INGOT_SIMD_SCALAR_MICRO_HPP
#define INGOT_SIMD_SCALAR_MICRO_HPP

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr Index patch_alignment = INGOT_LANES > 1 ? 16 : 4;

template <int Bits> INGOT_INLINE int32_t saturate(int32_t x) {
  constexpr int32_t highest = (1 << (Bits - 1)) - 1;
  return x < ~highest ? ~highest : x > highest ? highest : x;
}

INGOT_INLINE int32_t requantize(int32_t sum, int32_t multiplier, int32_t zero) {
#if defined(__thumb__) && !defined(__thumb2__)
  // A Cortex-M0 has no long product, and the library's is of two 64-bit numbers.
  const int32_t high = sum >> 16, factor_high = multiplier >> 16;
  const int32_t low = sum & 0xFFFF, factor_low = multiplier & 0xFFFF;
  const int32_t middle = high * factor_low + int32_t(uint32_t(low) * uint32_t(factor_low) >> 16);
  const int32_t rest = low * factor_high + (middle & 0xFFFF) + 0x8000;
  const int32_t value = high * factor_high + (middle >> 16) + (rest >> 16) + zero;
#else
  const int32_t value = int32_t((int64_t(sum) * multiplier + 0x80000000LL) >> 32) + zero;
#endif
  return saturate<8>(value);
}

INGOT_INLINE void copy_int8(int8_t* to, const int8_t* from, Index count) { memcpy(to, from, size_t(count)); }
INGOT_INLINE void fill_int8(int8_t* to, int32_t value, Index count) { memset(to, int(value), size_t(count)); }

inline constexpr Index packed_bytes = patch_count;

INGOT_INLINE void pack_patch(const int8_t* patch, Index depth, int8_t* patches, Index which) {
  for (Index k = 0; k < depth; k += patch_alignment) {
    memcpy(patches + k * patch_count + which * patch_alignment, patch + k, patch_alignment);
  }
}

INGOT_INLINE void dot_patches(const int8_t* patches, Index depth, const int8_t* filter, int32_t (&sums)[patch_count]) {
  for (const int8_t* end = filter + depth; filter != end; filter += patch_alignment) {
    INGOT_UNROLL
    for (int32_t& sum : sums) {
      if constexpr (patch_alignment == 4) {
        sum += patches[0] * filter[0] + patches[1] * filter[1] + patches[2] * filter[2] + patches[3] * filter[3];
      } else {
        for (Index k = 0; k < patch_alignment; ++k) sum += patches[k] * filter[k];
      }
      patches += patch_alignment;
    }
  }
}

template <Index Depth, class Result> PairKernel pair_kernel(const int8_t* /*filters*/) { return nullptr; }

template <int Count, class Depth>
INGOT_INLINE void dot_filters(const int8_t* x, Depth depth, const int8_t* filters, int32_t (&sums)[Count]) {
  for (Index k = 0; k < depth; ++k) {
    INGOT_UNROLL
    for (int i = 0; i < Count; ++i) sums[i] += x[k] * filters[i * depth + k];
  }
}

template <Index Depth> INGOT_NOINLINE void add_quad_products(const QuadProducts& products) {
  const int8_t* weights = products.weights;
  const int32_t* multiplier = products.multipliers;
  for (int32_t* sum = products.sums; sum != products.sums_end;) {
    int32_t dots[4] = {};
    for (const int16_t* x = products.x; x != products.x + Depth; x += 4) {
      INGOT_UNROLL
      for (int32_t& dot : dots) {
        dot += x[0] * weights[0] + x[1] * weights[2] + x[2] * weights[1] + x[3] * weights[3];
        weights += 4;
      }
    }
    for (const int32_t dot : dots) {
      *sum = int32_t(uint32_t(*sum) + uint32_t((int64_t(dot) * *multiplier + 0x80000000LL) >> 32) * products.factor);
      ++sum, ++multiplier;
    }
  }
}

inline constexpr Index word_alignment = 1;
inline constexpr Index widest_channel_sums = 4;

INGOT_INLINE void add_channel_products(int32_t (&sums)[4], const int8_t* x, int32_t zero, const int8_t* weights) {
  INGOT_UNROLL
  for (int i = 0; i < 4; ++i) sums[i] += (x[i] - zero) * weights[i];
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
