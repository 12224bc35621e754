// The version, and every compiler extension behind a macro with a standard fallback.
#pragma once

#include "ingot/simd/target.hpp"

#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 1
#define INGOT_VERSION_PATCH 0
#define INGOT_VERSION (INGOT_VERSION_MAJOR * 10000 + INGOT_VERSION_MINOR * 100 + INGOT_VERSION_PATCH)

#define INGOT_DETAIL_JOIN(a, b) a##b
#define INGOT_JOIN(a, b) INGOT_DETAIL_JOIN(a, b)

// The inline namespace of all code whose body depends on the instruction set, so that builds for
// several of them can share a program.
#define INGOT_ABI INGOT_JOIN(v0_1_, INGOT_ISA)

#define INGOT_PRAGMA(text) _Pragma(#text)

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
