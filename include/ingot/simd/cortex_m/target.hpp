// 32-bit Arm. The DSP extension and Helium serve the int8 kernels for microcontrollers, and Helium the floats too.
#pragma once

#include "ingot/simd/features.hpp"

#if !defined(INGOT_SCALAR) && defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_SIMD32) &&             \
    !defined(__ARM_BIG_ENDIAN)
#define INGOT_SIMD_MICRO "cortex_m/micro.hpp"
#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2) != 0
#define INGOT_ISA helium
#define INGOT_LANES 4
#define INGOT_SIMD_FLOATS "cortex_m/floats.hpp"
#define INGOT_SIMD_INTEGERS "cortex_m/integers.hpp"
#define INGOT_SIMD_BYTES "cortex_m/bytes.hpp"
#endif
#endif

// clang-format off
#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGITS(__thumb__, __thumb2__, __ARM_NEON, __ARM_FEATURE_DSP, __ARM_FEATURE_SIMD32, __ARM_FEATURE_SAT,   \
                      __ARM_FEATURE_CLZ, __ARM_FEATURE_IDIV, __ARM_FEATURE_UNALIGNED, __ARM_FEATURE_FMA,               \
                      __ARM_FEATURE_DIRECTED_ROUNDING, __ARM_FEATURE_NUMERIC_MAXMIN, __ARM_FEATURE_QRDMX,              \
                      __ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_COMPLEX,                         \
                      __ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC,                      \
                      __ARM_FEATURE_FP16_FML, __ARM_FEATURE_BF16_VECTOR_ARITHMETIC),                                   \
  __ARM_ARCH, INGOT_DETAIL_FP, INGOT_DETAIL_MVE)
#if defined(__ARM_FP)
#define INGOT_DETAIL_FP __ARM_FP
#else
#define INGOT_DETAIL_FP 0
#endif
#if defined(__ARM_FEATURE_MVE)
#define INGOT_DETAIL_MVE __ARM_FEATURE_MVE
#else
#define INGOT_DETAIL_MVE 0
#endif
// clang-format on
