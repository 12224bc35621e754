// The DSP extension of the Cortex-M4, M7 and M33: two 16-bit products at once. Include ingot/simd/micro.hpp instead.
#pragma once

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr Index patch_alignment = 8;

using dsp::word_alignment;

// The statements are volatile to keep their order: GCC would start all loads first, and run out of registers.
// Structs are not const, since GCC 12 would keep those in memory.
namespace dsp {

struct Word {
  int8_t bytes[4];
};

INGOT_INLINE int32_t load(const int8_t* from) {
  int32_t word;
  __asm__ volatile("ldr %0, %1" : "=r"(word) : "m"(*static_cast<const Word*>(static_cast<const void*>(from))));
  return word;
}

INGOT_INLINE void store(int8_t* to, int32_t word) {
  __asm__ volatile("str %1, %0" : "=m"(*static_cast<Word*>(static_cast<void*>(to))) : "r"(word));
}

/// Takes addresses, and distances between them.
template <class... Places> INGOT_INLINE bool are_aligned(Places... places) {
  return (uintptr_t(places) | ...) % word_alignment == 0;
}

template <bool Aligned> INGOT_INLINE int32_t load_anywhere(const int8_t* from) {
  if constexpr (Aligned) return load(from);
  // The C library's memcpy may itself read unaligned words.
  const auto byte = [from](int i) INGOT_INLINE_LAMBDA { return uint32_t(uint8_t(from[i])) << (8 * i); };
  return int32_t(byte(0) | byte(1) | byte(2) | byte(3));
}

/// Bytes 0 and 2, and bytes 1 and 3, as pairs of 16-bit numbers.
struct Pairs {
  int32_t even, odd;
};

INGOT_INLINE Pairs widen(int32_t word) {
  int32_t even, odd;
  __asm__ volatile("sxtb16 %0, %2\n\tsxtb16 %1, %2, ror #8" : "=&r"(even), "=r"(odd) : "r"(word));
  return {even, odd};
}

INGOT_INLINE Pairs widen_and_add(int32_t word, int32_t pair) {
  int32_t even, odd;
  __asm__ volatile("sxtab16 %0, %3, %2\n\tsxtab16 %1, %3, %2, ror #8" : "=&r"(even), "=r"(odd) : "r"(word), "r"(pair));
  return {even, odd};
}

INGOT_INLINE void add_dot(int32_t& sum, Pairs x, Pairs w) {
  __asm__ volatile("smlad %0, %1, %2, %0\n\tsmlad %0, %3, %4, %0"
                   : "+&r"(sum)
                   : "r"(x.even), "r"(w.even), "r"(x.odd), "r"(w.odd));
}

INGOT_INLINE void add_products(int32_t& low, int32_t& high, int32_t x, int32_t w) {
  __asm__ volatile("smlabb %0, %2, %3, %0\n\tsmlatt %1, %2, %3, %1" : "+&r"(low), "+r"(high) : "r"(x), "r"(w));
}

/// Keeps the compiler from turning the loop around it into a call of the C library.
INGOT_INLINE void keep_loop() { __asm__ volatile(""); }

template <bool Aligned> INGOT_INLINE void widen_patch(const int8_t* patch, Index depth, int8_t* patches) {
  for (const int8_t* end = patch + depth; patch != end; patch += 8, patches += 64) {
    const int32_t low = load_anywhere<Aligned>(patch), high = load_anywhere<Aligned>(patch + 4);
    Pairs first = widen(low), second = widen(high);
    store(patches, first.even), store(patches + 16, first.odd);
    store(patches + 32, second.even), store(patches + 48, second.odd);
  }
}

INGOT_INLINE void dot_patches_plainly(const int8_t* patches, Index depth, const int8_t* filter,
                                      int32_t (&sums)[patch_count]) {
  for (Index k = 0; k < depth; k += 4, patches += 16) {
    Pairs weights = widen(load_anywhere<false>(filter + k));
    INGOT_UNROLL
    for (int32_t& sum : sums) {
      add_dot(sum, {load(patches), load(patches + 16)}, weights);
      patches += 4;
    }
  }
}

template <bool Aligned, int Count, class Depth>
INGOT_INLINE void dot_filters(const int8_t* x, Depth depth, const int8_t* filters, int32_t (&sums)[Count]) {
  const auto add_quad = [&](Index k) INGOT_INLINE_LAMBDA {
    Pairs inputs = widen(load_anywhere<Aligned>(x + k));
    INGOT_UNROLL
    for (int i = 0; i < Count; ++i) add_dot(sums[i], inputs, widen(load_anywhere<Aligned>(filters + i * depth + k)));
  };
  for (const int8_t* end = x + depth / 16 * 16; x != end; x += 16, filters += 16) {
    INGOT_UNROLL
    for (Index k = 0; k < 16; k += 4) add_quad(k);
    // Otherwise the compiler keeps a pointer for each load.
    __asm__ volatile("" : "+r"(x), "+r"(filters));
  }
  for (Index k = 0; k < depth % 16 / 4 * 4; k += 4) add_quad(k);
  for (Index k = depth % 16 / 4 * 4; k < depth % 16; ++k) {
    INGOT_UNROLL
    for (int i = 0; i < Count; ++i) sums[i] += x[k] * filters[i * depth + k];
  }
}

} // namespace dsp

INGOT_INLINE void copy_int8(int8_t* to, const int8_t* from, Index count) {
  if (dsp::are_aligned(to, from)) {
    for (; count >= 16; count -= 16, to += 16, from += 16) {
      INGOT_UNROLL
      for (int i = 0; i < 16; i += 4) dsp::store(to + i, dsp::load(from + i));
    }
    for (; count >= 4; count -= 4, to += 4, from += 4) dsp::store(to, dsp::load(from));
  }
  for (; count > 0; --count, dsp::keep_loop()) *to++ = *from++;
}

INGOT_INLINE void fill_int8(int8_t* to, int32_t value, Index count) {
  const auto word = int32_t(uint8_t(value) * 0x01010101U);
  for (; count >= 4 && dsp::are_aligned(to); count -= 4, to += 4) dsp::store(to, word);
  for (; count > 0; --count, dsp::keep_loop()) *to++ = int8_t(value);
}

inline constexpr Index packed_bytes = 2 * patch_count;

/// For each four inputs, the even Pairs of all patches and then the odd ones.
INGOT_INLINE void pack_patch(const int8_t* patch, Index depth, int8_t* patches, Index which) {
  if (dsp::are_aligned(patch)) return dsp::widen_patch<true>(patch, depth, patches + 4 * which);
  dsp::widen_patch<false>(patch, depth, patches + 4 * which);
}

INGOT_INLINE void dot_patches(const int8_t* patches, Index depth, const int8_t* filter, int32_t (&sums)[patch_count]) {
#if !defined(__OPTIMIZE__)
  // The loop below takes more registers than a debugging build has to spare.
  dsp::dot_patches_plainly(patches, depth, filter, sums);
#else
  if (!dsp::are_aligned(filter)) return dsp::dot_patches_plainly(patches, depth, filter, sums);
  // Left to choose, GCC may find too few registers. r7 and r9 can be reserved, so the filter's end waits on the stack.
  register int32_t a __asm__("r4") = sums[0], b __asm__("r5") = sums[1];
  register int32_t c __asm__("r6") = sums[2], d __asm__("r8") = sums[3];
  register uintptr_t even __asm__("r10") = reinterpret_cast<uintptr_t>(filter + depth), odd __asm__("r11");
  register const int8_t *next_patches __asm__("r12") = patches, *next_weights __asm__("lr") = filter;
  __asm__ volatile("push {%[even]}\n"
                   "1:\n\t"
                   ".rept 2\n\t"
                   "ldr %[odd], [%[filter]], #4\n\t"
                   "ldmia %[patches]!, {r0-r3}\n\t"
                   "sxtb16 %[even], %[odd]\n\t"
                   "sxtb16 %[odd], %[odd], ror #8\n\t"
                   "smlad %[a], r0, %[even], %[a]\n\t"
                   "smlad %[b], r1, %[even], %[b]\n\t"
                   "smlad %[c], r2, %[even], %[c]\n\t"
                   "smlad %[d], r3, %[even], %[d]\n\t"
                   "ldmia %[patches]!, {r0-r3}\n\t"
                   "smlad %[a], r0, %[odd], %[a]\n\t"
                   "smlad %[b], r1, %[odd], %[b]\n\t"
                   "smlad %[c], r2, %[odd], %[c]\n\t"
                   "smlad %[d], r3, %[odd], %[d]\n\t"
                   ".endr\n\t"
                   "ldr r0, [sp]\n\t"
                   "cmp r0, %[filter]\n\t"
                   "bne 1b\n\t"
                   "add sp, #4"
                   : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [even] "+r"(even), [odd] "=&r"(odd),
                     [patches] "+r"(next_patches), [filter] "+r"(next_weights)
                   :
                   : "r0", "r1", "r2", "r3", "cc", "memory");
  sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
#endif
}

template <int Count, class Depth>
INGOT_INLINE void dot_filters(const int8_t* x, Depth depth, const int8_t* filters, int32_t (&sums)[Count]) {
  if (dsp::are_aligned(x, filters, Index(depth))) return dsp::dot_filters<true>(x, depth, filters, sums);
  dsp::dot_filters<false>(x, depth, filters, sums);
}

inline constexpr Index widest_channel_sums = 4;

INGOT_INLINE void add_channel_products(int32_t (&sums)[4], const int8_t* x, int32_t zero, const int8_t* weights) {
  const int32_t input_word = dsp::load(x), weight_word = dsp::load(weights);
  dsp::Pairs inputs = dsp::widen_and_add(input_word, int32_t(uint16_t(-zero) * 0x00010001U));
  dsp::Pairs factors = dsp::widen(weight_word);
  dsp::add_products(sums[0], sums[2], inputs.even, factors.even);
  dsp::add_products(sums[1], sums[3], inputs.odd, factors.odd);
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
