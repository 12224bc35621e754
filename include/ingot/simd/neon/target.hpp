// NEON, on AArch64 and on 32-bit Arm.
#ifndef INGOT_SIMD_NEON_TARGET_HPP
#define INGOT_SIMD_NEON_TARGET_HPP

#include "ingot/simd/features.hpp"

// A standalone folder for a microcontroller leaves these headers out.
#if !defined(INGOT_SCALAR) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN) && __has_include("floats.hpp")
#define INGOT_ISA neon
#define INGOT_LANES 4
#define INGOT_SIMD_FLOATS "neon/floats.hpp"
#define INGOT_SIMD_INTEGERS "neon/integers.hpp"
#define INGOT_SIMD_BYTES "neon/bytes.hpp"
#endif

// Those of 32-bit Arm are in cortex_m/.
#if defined(__aarch64__)
// clang-format off
#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGITS(__ARM_NEON, __ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_QRDMX,               \
                      __ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC,                      \
                      __ARM_FEATURE_FP16_FML, __ARM_FEATURE_BF16_VECTOR_ARITHMETIC, __ARM_FEATURE_COMPLEX,             \
                      __ARM_FEATURE_FRINT, __ARM_FEATURE_SHA3, __ARM_FEATURE_CRC32, __ARM_FEATURE_ATOMICS,             \
                      __ARM_FEATURE_PAUTH, __ARM_FEATURE_MOPS, __ARM_FEATURE_CSSC, __ARM_FEATURE_SVE,                  \
                      __ARM_FEATURE_SVE2, __ARM_FEATURE_SVE2p1, __ARM_FEATURE_FAMINMAX),                               \
  INGOT_DETAIL_RCPC, _, INGOT_DETAIL_SVE_BITS)
#if defined(__ARM_FEATURE_RCPC)
#define INGOT_DETAIL_RCPC __ARM_FEATURE_RCPC
#else
#define INGOT_DETAIL_RCPC 0
#endif
#if defined(__ARM_FEATURE_SVE_BITS)
#define INGOT_DETAIL_SVE_BITS __ARM_FEATURE_SVE_BITS
#else
#define INGOT_DETAIL_SVE_BITS 0
#endif
// clang-format on
#endif

#endif
