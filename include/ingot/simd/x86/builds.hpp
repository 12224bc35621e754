// Internal: the builds that a --portable model carries. Each has the instructions of those before it.
#pragma once

#include "ingot/simd/features.hpp"

#if defined(__x86_64__) && defined(__GNUC__) && !defined(INGOT_SCALAR)
#define INGOT_HAS_X86_BUILDS 1
#else
#define INGOT_HAS_X86_BUILDS 0
#endif

#define INGOT_BUILD_BASELINE 0
#define INGOT_BUILD_AVX2 1
#define INGOT_BUILD_AVX512 2
#define INGOT_BUILD_AVX512_VNNI 3
#define INGOT_BUILD_AVX512_BF16 4

// The source file of a build defines INGOT_X86_BUILD before it includes anything. The suffix goes into the name of
// every function of that build, so that the linker never has two copies to choose from.
#if defined(INGOT_X86_BUILD)
#define INGOT_X86_BUILD_SUFFIX INGOT_DETAIL_PASTE(_build, INGOT_X86_BUILD, , , )
#else
#define INGOT_X86_BUILD INGOT_BUILD_BASELINE
#define INGOT_X86_BUILD_SUFFIX
#endif
