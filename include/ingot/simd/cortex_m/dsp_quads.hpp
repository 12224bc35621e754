// An int16 vector times four int8 rows with the DSP extension. Include ingot/simd/micro.hpp instead.
#pragma once

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

// clang-format off

// The sums are in r4, r5, r6 and r8, and four inputs in r10 and r11. r12 walks the inputs, and lr the weights.
#define INGOT_DSP_QUADS(count)                                                                                         \
  ".rept " count "\n"                                                                                                  \
  "ldmia lr!, {r0-r3}\n"                                                                                               \
  "ldrd r10, r11, [r12], #8\n"                                                                                         \
  INGOT_DSP_ROW("r0", "r4") INGOT_DSP_ROW("r1", "r5") INGOT_DSP_ROW("r2", "r6") INGOT_DSP_ROW("r3", "r8")              \
  ".endr\n"

#define INGOT_DSP_ROW(weights, sum)                                                                                    \
  "sxtb16 r7, " weights "\n"                                                                                           \
  "sxtb16 " weights ", " weights ", ror #8\n"                                                                          \
  "smlad " sum ", r7, r10, " sum "\n"                                                                                  \
  "smlad " sum ", " weights ", r11, " sum "\n"

template <Index Depth> INGOT_NOINLINE void add_quad_products(const QuadProducts& products) {
  // What the inner loop takes, 32 at a time.
  constexpr Index looped = Depth > 64 ? Depth / 32 * 32 : 0;
  register const QuadProducts* argument __asm__("r0") = &products;
  __asm__ volatile(
      // The stack gets the members of `products` up to its weights, and then the end of the looped inputs.
      "push {r4-r8, r10, r11}\n"
      "ldm r0, {r1-r5, lr}\n"
      "movw r0, %[looped]\n"
      "add r6, r1, r0, lsl #1\n"
      "push {r1-r6}\n"

      "1:\n"
      "ldr r12, [sp]\n"
      ".irp sum, r4, r5, r6, r8\nmov \\sum, #0\n.endr\n"
      ".if %c[looped]\n"
      "2:\n"
      INGOT_DSP_QUADS("8")
      "ldr r0, [sp, #20]\n"
      "cmp r0, r12\n"
      "bne 2b\n"
      ".endif\n"
      INGOT_DSP_QUADS("(%c[depth] - %c[looped]) / 4")

      "ldrd r10, r11, [sp, #4]\n"
      "ldrd r7, r12, [sp, #12]\n"
      "ldmia r10!, {r0-r3}\n"
      "smmulr r4, r4, r0\n"
      "smmulr r5, r5, r1\n"
      "smmulr r6, r6, r2\n"
      "smmulr r8, r8, r3\n"
      "ldmia r11, {r0-r3}\n"
      "mla r0, r4, r7, r0\n"
      "mla r1, r5, r7, r1\n"
      "mla r2, r6, r7, r2\n"
      "mla r3, r8, r7, r3\n"
      "stmia r11!, {r0-r3}\n"
      "strd r10, r11, [sp, #4]\n"
      "cmp r11, r12\n"
      "bne 1b\n"

      "add sp, #24\n"
      "pop {r4-r8, r10, r11}"
      : "+r"(argument)
      : [depth] "n"(Depth), [looped] "n"(looped)
      : "r1", "r2", "r3", "r12", "lr", "cc", "memory");
}

// clang-format on

#undef INGOT_DSP_ROW
#undef INGOT_DSP_QUADS

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
