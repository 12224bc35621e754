// The version, and every compiler extension behind a macro with a standard fallback.
#pragma once

#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
// Unlike #error, a missing file stops the compiler before it buries the message under hundreds of others.
#include <ingot needs C++17, so compile with -std=gnu++17>
#endif

#include "ingot/simd/target.hpp"

#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 2
#define INGOT_VERSION_PATCH 0
#define INGOT_VERSION (INGOT_VERSION_MAJOR * 10000 + INGOT_VERSION_MINOR * 100 + INGOT_VERSION_PATCH)

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define INGOT_CORTEX_M 1
#else
#define INGOT_CORTEX_M 0
#endif

#define INGOT_DETAIL_QUOTE(text) #text
#define INGOT_QUOTE(text) INGOT_DETAIL_QUOTE(text)
#define INGOT_PRAGMA(text) _Pragma(#text)

// Whether the compiler may reorder arithmetic, or assume that it meets no infinity or NaN.
#if (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(__FAST_MATH__) ||                               \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#define INGOT_FAST_MATH 1
#define INGOT_DETAIL_MATH _fast
#else
#define INGOT_FAST_MATH 0
#define INGOT_DETAIL_MATH
#endif

// The inline namespace of all code, so that builds with different flags can share a program.
#define INGOT_ABI INGOT_DETAIL_PASTE(v0_2_, INGOT_ISA, INGOT_FEATURES, INGOT_DETAIL_MATH, )

// The same for a function of a type that such builds pass to one another, and that so lies outside the namespace.
#if defined(__GNUC__)
#define INGOT_ABI_TAG __attribute__((abi_tag(INGOT_QUOTE(INGOT_ABI))))
#else
#define INGOT_ABI_TAG
#endif

#if defined(__GNUC__)
#define INGOT_NOINLINE __attribute__((noinline))
#define INGOT_RESTRICT __restrict__
#else
#define INGOT_NOINLINE
#define INGOT_RESTRICT
#endif

// Forced inlining without optimisation would give every inlined local a stack slot of its own, and
// under the address sanitizer it multiplies the time to compile.
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define INGOT_INLINE inline __attribute__((always_inline))
#define INGOT_INLINE_LAMBDA __attribute__((always_inline))
#else
#define INGOT_INLINE inline
#define INGOT_INLINE_LAMBDA
#endif

#if defined(__clang__)
#define INGOT_UNROLL INGOT_PRAGMA(unroll)
#define INGOT_NO_UNROLL INGOT_PRAGMA(nounroll)
#elif defined(__GNUC__)
#define INGOT_UNROLL INGOT_PRAGMA(GCC unroll 64)
#define INGOT_NO_UNROLL INGOT_PRAGMA(GCC unroll 1)
#else
#define INGOT_UNROLL
#define INGOT_NO_UNROLL
#endif
