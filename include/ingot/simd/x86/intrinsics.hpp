// The compiler's intrinsics for x86, made safe to use.
#pragma once

#include <immintrin.h>

// GCC 12 takes the deliberately undefined operands inside its own AVX-512 intrinsics for mistakes, unless their callers
// stand between these.
#if defined(__GNUC__) && !defined(__clang__)
#define INGOT_BEGIN_INTRINSICS                                                                                         \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"")                                 \
      _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"")
#define INGOT_END_INTRINSICS _Pragma("GCC diagnostic pop")
#else
#define INGOT_BEGIN_INTRINSICS
#define INGOT_END_INTRINSICS
#endif

// For Windows, GCC aligns the stack to only 16 bytes, and yet spills wider vectors with instructions that fault unless
// they are aligned (its bug 54412). These assembler macros put the ones that do not in their place.
#if defined(_WIN64) && defined(__GNUC__) && !defined(__clang__)
#define INGOT_DETAIL_RENAME(from, to) ".macro " from " operands:vararg\n" to " \\operands\n.endm\n"
// clang-format off
__asm__(".ifndef .Lingot_unaligned\n"
        ".set .Lingot_unaligned, 1\n"
        INGOT_DETAIL_RENAME("vmovaps", "vmovups")
        INGOT_DETAIL_RENAME("vmovapd", "vmovupd")
        INGOT_DETAIL_RENAME("vmovdqa", "vmovdqu")
        INGOT_DETAIL_RENAME("vmovdqa32", "vmovdqu32")
        INGOT_DETAIL_RENAME("vmovdqa64", "vmovdqu64")
        ".endif");
// clang-format on
#endif
