// Four patches times two filters with the DSP extension. Include ingot/simd/micro.hpp instead.
//
// A Cortex-M4 takes a cycle for each word that it loads, so the tile is as large as the registers allow: 18 cycles for
// 16 products, where one filter takes 22. No register is left for the second filter's address, so the depth is a
// constant.
#pragma once

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {
namespace dsp {

// clang-format off

// The sums are in r4 to r11, weights in r0 and r1, and inputs in r2 and r3. r12 walks the patches, and lr the filter.
// Loads follow one another, since each but the first then takes one cycle.
#define INGOT_DSP_HALF_QUAD(half, rotation)                                                                            \
  "ldr r0, [lr, #.Lingot_k]\n"                                                                                         \
  "ldr r1, [lr, #.Lingot_k + %c[depth]]\n"                                                                             \
  "ldr r2, [r12, #8 * .Lingot_k + " #half "]\n"                                                                        \
  "ldr r3, [r12, #8 * .Lingot_k + " #half " + 4]\n"                                                                    \
  "sxtb16 r0, r0" rotation "\n"                                                                                        \
  "sxtb16 r1, r1" rotation "\n"                                                                                        \
  "smlad r4, r2, r0, r4\n"                                                                                             \
  "smlad r5, r3, r0, r5\n"                                                                                             \
  "smlad r8, r2, r1, r8\n"                                                                                             \
  "smlad r9, r3, r1, r9\n"                                                                                             \
  "ldrd r2, r3, [r12, #8 * .Lingot_k + " #half " + 8]\n"                                                               \
  "smlad r6, r2, r0, r6\n"                                                                                             \
  "smlad r7, r3, r0, r7\n"                                                                                             \
  "smlad r10, r2, r1, r10\n"                                                                                           \
  "smlad r11, r3, r1, r11\n"

#define INGOT_DSP_QUADS(count)                                                                                         \
  ".set .Lingot_k, 0\n"                                                                                                \
  ".rept " count "\n"                                                                                                  \
  INGOT_DSP_HALF_QUAD(0, "")                                                                                           \
  INGOT_DSP_HALF_QUAD(16, ", ror #8")                                                                                  \
  ".set .Lingot_k, .Lingot_k + 4\n"                                                                                    \
  ".endr\n"

#define INGOT_DSP_REQUANTIZE(sums, multiplier)                                                                         \
  ".irp sum, " sums "\n"                                                                                               \
  "smmlar \\sum, \\sum, " multiplier ", r2\n"                                                                          \
  "ssat \\sum, #8 * %c[bytes], \\sum\n"                                                                                \
  ".endr\n"

#define INGOT_DSP_STORE(store)                                                                                         \
  "add r3, r0, r1\n"                                                                                                   \
  store " r5, [r3]\n"                                                                                                  \
  store " r9, [r3, #%c[bytes]]\n"                                                                                      \
  "add r3, r1\n"                                                                                                       \
  store " r6, [r3]\n"                                                                                                  \
  store " r10, [r3, #%c[bytes]]\n"                                                                                     \
  "add r3, r1\n"                                                                                                       \
  store " r7, [r3]\n"                                                                                                  \
  store " r11, [r3, #%c[bytes]]\n"                                                                                     \
  store " r8, [r0, #%c[bytes]]\n"                                                                                      \
  store " r4, [r0], #2 * %c[bytes]\n"

template <Index Depth, class Result> INGOT_NOINLINE void multiply_pairs(const FilterPairs& pairs) {
  // What the loop takes, 16 at a time. It is kept short for the caches in front of flash.
  constexpr Index looped = Depth >= 32 ? Depth / 16 * 16 : 0;
  register const FilterPairs* argument __asm__("r0") = &pairs;
  __asm__ volatile(
      // The stack gets the members of `pairs` up to its filters, and then the end of the looped patches.
      "push {r4-r11}\n"
      "ldm r0, {r1-r8, lr}\n"
      "movw r0, %[looped]\n"
      "add r9, r1, r0, lsl #3\n"
      "push {r1-r9}\n"

      "1:\n"
      "ldr r0, [sp, #4]\n"
      "ldr r12, [sp]\n"
      "ldrd r4, r8, [r0], #8\n"
      "str r0, [sp, #4]\n"
      ".irp sum, r5, r6, r7\nmov \\sum, r4\n.endr\n"
      ".irp sum, r9, r10, r11\nmov \\sum, r8\n.endr\n"

      ".if %c[looped]\n"
      "2:\n"
      INGOT_DSP_QUADS("4")
      "ldr r0, [sp, #32]\n"
      "add r12, #128\n"
      "add lr, #16\n"
      "cmp r0, r12\n"
      "bne 2b\n"
      ".endif\n"
      INGOT_DSP_QUADS("(%c[depth] - %c[looped] + 3) / 4")
      "addw lr, lr, #2 * %c[depth] - %c[looped]\n"

      "ldr r12, [sp, #8]\n"
      "ldr r3, [sp, #12]\n"
      "ldr r2, [sp, #16]\n"
      "ldr r0, [r12]\n"
      "ldr r1, [r12, r3, lsl #2]\n"
      "add r12, r12, r3, lsl #3\n"
      "str r12, [sp, #8]\n"
      INGOT_DSP_REQUANTIZE("r4, r5, r6, r7", "r0")
      INGOT_DSP_REQUANTIZE("r8, r9, r10, r11", "r1")

      "ldr r0, [sp, #20]\n"
      "ldr r1, [sp, #24]\n"
      "ldr r2, [sp, #28]\n"
      ".if %c[bytes] == 1\n" INGOT_DSP_STORE("strb") ".else\n" INGOT_DSP_STORE("strh") ".endif\n"
      "str r0, [sp, #20]\n"
      "cmp r0, r2\n"
      "bne 1b\n"

      "add sp, #36\n"
      "pop {r4-r11}"
      : "+r"(argument)
      : [depth] "n"(Depth), [looped] "n"(looped), [bytes] "n"(sizeof(Result))
      : "r1", "r2", "r3", "r12", "lr", "cc", "memory");
}

// clang-format on

#undef INGOT_DSP_STORE
#undef INGOT_DSP_REQUANTIZE
#undef INGOT_DSP_QUADS
#undef INGOT_DSP_HALF_QUAD

} // namespace dsp

template <Index Depth, class Result> PairKernel pair_kernel([[maybe_unused]] const int8_t* filters) {
// Position-independent programs may keep their data's address in r9, where an interrupt expects it.
#if !defined(__PIC__) && !defined(__ARM_RWPI)
  // Offsets have 12 bits, and Helium has a faster way with bytes.
  if constexpr (Depth <= 4064 && Depth % dsp::word_alignment == 0 && (sizeof(Result) == 2 || packed_bytes == 8)) {
    if (uintptr_t(filters) % dsp::word_alignment == 0) return dsp::multiply_pairs<Depth, Result>;
  }
#endif
  return nullptr;
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
