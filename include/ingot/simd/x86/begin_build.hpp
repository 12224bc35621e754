// Internal: opens a source file of a --portable model. All code up to end_build.hpp is compiled for INGOT_X86_BUILD,
// whatever the compiler's flags are.
//
// The linker keeps any one copy of an inline function. So a function is either declared before the pragma, and then
// fit for any processor, or has INGOT_X86_BUILD_SUFFIX in its name.
#pragma once

#include "ingot/simd/x86/builds.hpp"

#if INGOT_HAS_X86_BUILDS
#if defined(INGOT_ISA) || defined(XSIMD_VERSION_MAJOR)
#error "Compile this file of a --portable model on its own: a precompiled header or unity build has read ingot or xsimd"
#endif

// All system headers that the kernels and xsimd use.
#include <algorithm>
#include <array>
#include <cassert>
#include <climits>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <errno.h>
#include <float.h>
#include <immintrin.h>
#include <initializer_list>
#include <limits>
#include <locale.h>
#include <math.h>
#include <memory>
#include <numeric>
#include <ostream>
#include <stddef.h>
#include <stdexcept>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tuple>
#include <type_traits>
#include <utility>

// xsimd sets its switches from the compiler's flags, and reads nothing else afterwards.
#include <xsimd/config/xsimd_config.hpp>
#undef XSIMD_WITH_SSE3
#define XSIMD_WITH_SSE3 1
#undef XSIMD_WITH_SSSE3
#define XSIMD_WITH_SSSE3 1
#undef XSIMD_WITH_SSE4_1
#define XSIMD_WITH_SSE4_1 1
#undef XSIMD_WITH_SSE4_2
#define XSIMD_WITH_SSE4_2 1
#undef XSIMD_WITH_AVX
#define XSIMD_WITH_AVX 1
#undef XSIMD_WITH_AVX2
#define XSIMD_WITH_AVX2 1
#undef XSIMD_WITH_FMA3_SSE
#define XSIMD_WITH_FMA3_SSE 1
#undef XSIMD_WITH_FMA3_AVX
#define XSIMD_WITH_FMA3_AVX 1
#undef XSIMD_WITH_FMA3_AVX2
#define XSIMD_WITH_FMA3_AVX2 1
#if INGOT_X86_BUILD >= INGOT_BUILD_AVX512
#undef XSIMD_WITH_AVX512F
#define XSIMD_WITH_AVX512F 1
#undef XSIMD_WITH_AVX512CD
#define XSIMD_WITH_AVX512CD 1
#undef XSIMD_WITH_AVX512DQ
#define XSIMD_WITH_AVX512DQ 1
#undef XSIMD_WITH_AVX512BW
#define XSIMD_WITH_AVX512BW 1
#endif

// Not all of xsimd is inlined, and it has no setting for its namespace.
#define xsimd INGOT_DETAIL_PASTE(ingot_xsimd, INGOT_X86_BUILD_SUFFIX, , , ) // NOLINT(readability-identifier-naming)

#define INGOT_DETAIL_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define INGOT_DETAIL_TARGET(features)                                                                                  \
  INGOT_DETAIL_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#else
#define INGOT_DETAIL_TARGET(features) INGOT_DETAIL_PRAGMA(GCC target(features))
#endif

#if INGOT_X86_BUILD == INGOT_BUILD_AVX2
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2")
#elif INGOT_X86_BUILD == INGOT_BUILD_AVX512
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl")
#elif INGOT_X86_BUILD == INGOT_BUILD_AVX512_VNNI
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx512vnni")
#else
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx512vnni,avx512bf16")
#endif
#endif
