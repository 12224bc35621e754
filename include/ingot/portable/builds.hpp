// Internal: the builds that a --portable model carries besides its baseline.
#pragma once

#if defined(__x86_64__) && defined(__GNUC__) && !defined(INGOT_SCALAR)
#define INGOT_HAS_X86_BUILDS 1
#else
#define INGOT_HAS_X86_BUILDS 0
#endif

#define INGOT_BUILD_AVX2 1
#define INGOT_BUILD_AVX512 2
#define INGOT_BUILD_AVX512_VNNI 3
