// Internal: the builds for wider instructions than the compiler's flags allow, of which a model chooses one at run
// time.
//
// A generated header reads its kernels and its layers once more for each, inside a namespace of that build's own and
// between begin_build.hpp and end_build.hpp. So the headers of the kernels have guards, which build_macros.hpp lists,
// and a header with `#pragma once` is shared by all builds. No function with wide instructions has the name of one
// without, so it does not matter which copy of an inline function the linker keeps.
//
// GCC builds an implicit constructor for the baseline, so a member that is a vector must have no default initialiser.
#pragma once

// The values of INGOT_BUILD, which is defined only while a build is read.
#define INGOT_BUILD_AVX2 1
#define INGOT_BUILD_AVX_VNNI 2
#define INGOT_BUILD_AVX512 3
#define INGOT_BUILD_AVX512_VNNI 4
#define INGOT_BUILD_AVX512_BF16 5
#define INGOT_BUILD_DOTPROD 6

// A bit for each build that this compiler can make, and whether its flags leave much to gain.
#if !defined(__GNUC__) || defined(INGOT_SCALAR)
#define INGOT_DETAIL_BUILDS 0
#elif defined(__x86_64__) && defined(__SSE2__) && __has_include("x86/floats.hpp")
#if __has_include(<avxvnniintrin.h>)
#define INGOT_DETAIL_BUILDS 0b111110
#else
#define INGOT_DETAIL_BUILDS 0b001010
#endif
#if !defined(__AVX2__)
#define INGOT_DETAIL_IS_NARROW
#endif
#elif defined(__aarch64__) && defined(__linux__) && defined(__ARM_NEON) && __has_include("neon/floats.hpp")
#define INGOT_DETAIL_BUILDS 0b1000000
#if !defined(__ARM_FEATURE_DOTPROD)
#define INGOT_DETAIL_IS_NARROW
#endif
#else
#define INGOT_DETAIL_BUILDS 0
#endif

#define INGOT_CAN_BUILD(name) ((INGOT_DETAIL_BUILDS >> INGOT_BUILD_##name) & 1)

// Whether an ordinary header carries the builds. Those of a --portable model are in source files, whatever the flags.
#if defined(INGOT_DETAIL_IS_NARROW) && defined(__OPTIMIZE__) && !defined(INGOT_NO_DISPATCH)
#define INGOT_DISPATCHES 1
#else
#define INGOT_DISPATCHES 0
#endif
