// Internal: opens a source file of a --portable model. All code up to end.hpp is compiled for INGOT_PORTABLE_BUILD,
// whatever the compiler's flags are. Only pragmas can do that, and they do not define the macros that the flags would.
#pragma once

#include "ingot/portable/builds.hpp"

#if INGOT_HAS_X86_BUILDS
// The program shares the inline functions of these, so they must stay fit for any processor.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <immintrin.h>
#include <limits>
#include <math.h>
#include <memory>
#include <numeric>
#include <ostream>
#include <stdexcept>
#include <stdlib.h>
#include <string.h>
#include <tuple>

// NOLINTBEGIN: these are the compiler's own names.
#define __SSE3__ 1
#define __SSSE3__ 1
#define __SSE4_1__ 1
#define __SSE4_2__ 1
#define __AVX__ 1
#define __AVX2__ 1
#define __FMA__ 1
#define __F16C__ 1
#if INGOT_PORTABLE_BUILD >= INGOT_BUILD_AVX512
#define __AVX512F__ 1
#define __AVX512CD__ 1
#define __AVX512DQ__ 1
#define __AVX512BW__ 1
#define __AVX512VL__ 1
#endif
#if INGOT_PORTABLE_BUILD >= INGOT_BUILD_AVX512_VNNI
#define __AVX512VNNI__ 1
#endif
// NOLINTEND

#define INGOT_DETAIL_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define INGOT_DETAIL_TARGET(features)                                                                                  \
  INGOT_DETAIL_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#else
#define INGOT_DETAIL_TARGET(features) INGOT_DETAIL_PRAGMA(GCC target(features))
#endif

#if INGOT_PORTABLE_BUILD == INGOT_BUILD_AVX2
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2")
#elif INGOT_PORTABLE_BUILD == INGOT_BUILD_AVX512
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl")
#else
INGOT_DETAIL_TARGET("avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx512vnni")
#endif
#endif
