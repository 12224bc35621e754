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

// The sums are in r4 to r11, weights in r0 and r1, and inputs in r2 and r3. r12 walks the patches, and lr the filter.
// Loads follow one another, since each but the first then takes one cycle.
#define INGOT_DSP_HALF_QUAD(half, rotation)                                                                            \
  "ldr r0, [lr, #.Lingot_k]\n\t"                                                                                       \
  "ldr r1, [lr, #.Lingot_k + %c[depth]]\n\t"                                                                           \
  "ldr r2, [r12, #8 * .Lingot_k + " #half "]\n\t"                                                                      \
  "ldr r3, [r12, #8 * .Lingot_k + " #half " + 4]\n\t"                                                                  \
  "sxtb16 r0, r0" rotation "\n\t"                                                                                      \
  "sxtb16 r1, r1" rotation "\n\t"                                                                                      \
  "smlad r4, r2, r0, r4\n\t"                                                                                           \
  "smlad r5, r3, r0, r5\n\t"                                                                                           \
  "smlad r8, r2, r1, r8\n\t"                                                                                           \
  "smlad r9, r3, r1, r9\n\t"                                                                                           \
  "ldrd r2, r3, [r12, #8 * .Lingot_k + " #half " + 8]\n\t"                                                             \
  "smlad r6, r2, r0, r6\n\t"                                                                                           \
  "smlad r7, r3, r0, r7\n\t"                                                                                           \
  "smlad r10, r2, r1, r10\n\t"                                                                                         \
  "smlad r11, r3, r1, r11\n\t"

#define INGOT_DSP_QUADS(count)                                                                                         \
  ".set .Lingot_k, 0\n\t"                                                                                              \
  ".rept " count "\n\t" INGOT_DSP_HALF_QUAD(0, "")                                                                     \
      INGOT_DSP_HALF_QUAD(16, ", ror #8") ".set .Lingot_k, .Lingot_k + 4\n\t"                                          \
                                          ".endr\n\t"

template <Index Depth> INGOT_NOINLINE void multiply_pairs(const FilterPairs& pairs) {
  // What the loop takes, 16 at a time. It is kept short for the caches in front of flash.
  constexpr Index looped = Depth >= 32 ? Depth / 16 * 16 : 0;
  register const FilterPairs* argument __asm__("r0") = &pairs;
  __asm__ volatile(
      // The stack gets the patches, the biases, the multipliers, their step, the zero, the output, its stride and its
      // end, and then the end of the looped patches.
      "push {r4-r11}\n\t"
      "ldm r0, {r1-r8, lr}\n\t"
      "movw r0, %[looped]\n\t"
      "add r9, r1, r0, lsl #3\n\t"
      "push {r1-r9}\n"
      "1:\n\t"
      "ldr r0, [sp, #4]\n\t"
      "ldr r12, [sp]\n\t"
      "ldrd r4, r8, [r0], #8\n\t"
      "str r0, [sp, #4]\n\t"
      ".irp sum, r5, r6, r7\n\tmov \\sum, r4\n\t.endr\n\t"
      ".irp sum, r9, r10, r11\n\tmov \\sum, r8\n\t.endr\n\t"
      ".if %c[looped]\n"
      "2:\n\t" INGOT_DSP_QUADS(
          "4") "ldr r0, [sp, #32]\n\t"
               "add r12, #128\n\t"
               "add lr, #16\n\t"
               "cmp r0, r12\n\t"
               "bne 2b\n\t"
               ".endif\n\t" INGOT_DSP_QUADS(
                   "(%c[depth] - %c[looped] + 3) / 4") "addw lr, lr, #2 * %c[depth] - %c[looped]\n\t"

                                                       "ldr r12, [sp, #8]\n\t"
                                                       "ldr r3, [sp, #12]\n\t"
                                                       "ldr r2, [sp, #16]\n\t"
                                                       "ldr r0, [r12]\n\t"
                                                       "ldr r1, [r12, r3, lsl #2]\n\t"
                                                       "add r12, r12, r3, lsl #3\n\t"
                                                       "str r12, [sp, #8]\n\t"
                                                       ".irp sum, r4, r5, r6, r7\n\tsmmlar \\sum, \\sum, r0, "
                                                       "r2\n\tssat \\sum, #8, \\sum\n\t.endr\n\t"
                                                       ".irp sum, r8, r9, r10, r11\n\tsmmlar \\sum, \\sum, r1, "
                                                       "r2\n\tssat \\sum, #8, \\sum\n\t.endr\n\t"

                                                       "ldr r0, [sp, #20]\n\t"
                                                       "ldr r1, [sp, #24]\n\t"
                                                       "ldr r2, [sp, #28]\n\t"
                                                       "add r3, r0, r1\n\t"
                                                       "strb r5, [r3]\n\t"
                                                       "strb r9, [r3, #1]\n\t"
                                                       "add r3, r1\n\t"
                                                       "strb r6, [r3]\n\t"
                                                       "strb r10, [r3, #1]\n\t"
                                                       "add r3, r1\n\t"
                                                       "strb r7, [r3]\n\t"
                                                       "strb r11, [r3, #1]\n\t"
                                                       "strb r8, [r0, #1]\n\t"
                                                       "strb r4, [r0], #2\n\t"
                                                       "str r0, [sp, #20]\n\t"
                                                       "cmp r0, r2\n\t"
                                                       "bne 1b\n\t"
                                                       "add sp, #36\n\t"
                                                       "pop {r4-r11}"
      : "+r"(argument)
      : [depth] "n"(Depth), [looped] "n"(looped)
      : "r1", "r2", "r3", "r12", "lr", "cc", "memory");
}

#undef INGOT_DSP_QUADS
#undef INGOT_DSP_HALF_QUAD

} // namespace dsp

template <Index Depth> constexpr PairKernel pair_kernel() {
// Position-independent programs may keep their data's address in r9, where an interrupt expects it.
#if !defined(__PIC__) && !defined(__ARM_RWPI)
  // Offsets have 12 bits.
  if constexpr (Depth <= 4064 && Depth % word_alignment == 0) return dsp::multiply_pairs<Depth>;
#endif
  return nullptr;
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
