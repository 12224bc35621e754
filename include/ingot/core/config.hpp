// The version, and every compiler extension behind a macro with a standard fallback.
#pragma once

#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
// Unlike #error, a missing file stops the compiler before it buries the message under hundreds of others.
#include <ingot needs C++17, so compile with -std=gnu++17>
#endif

#include "ingot/simd/builds.hpp"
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
// It also keeps a `run` that chooses among builds apart from one that does not.
#if defined(__GNUC__)
#define INGOT_DETAIL_TAG(name) __attribute__((abi_tag(INGOT_QUOTE(name) INGOT_QUOTE(INGOT_DISPATCHES))))
#else
#define INGOT_DETAIL_TAG(name)
#endif
#define INGOT_ABI_TAG INGOT_DETAIL_TAG(INGOT_ABI)

namespace ingot {
/// The types that all builds have in common. If they stood in `ingot` itself, a call with one as an argument would find
/// the functions of two builds.
namespace shared_types {}
using namespace shared_types; // NOLINT(google-build-using-namespace)
} // namespace ingot

#if defined(__GNUC__)
#define INGOT_NOINLINE __attribute__((noinline))
#define INGOT_NOINLINE_LAMBDA __attribute__((noinline))
#define INGOT_RESTRICT __restrict__
#elif defined(_MSC_VER)
#define INGOT_NOINLINE __declspec(noinline)
#define INGOT_NOINLINE_LAMBDA
#define INGOT_RESTRICT __restrict
#else
#define INGOT_NOINLINE
#define INGOT_NOINLINE_LAMBDA
#define INGOT_RESTRICT
#endif

// Forced inlining without optimisation would give every inlined local a stack slot of its own, and
// under the address sanitizer it multiplies the time to compile.
#if (defined(__GNUC__) || defined(__clang__)) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define INGOT_INLINE inline __attribute__((always_inline))
#define INGOT_INLINE_LAMBDA __attribute__((always_inline))
#elif defined(_MSC_VER) && !defined(__clang__)
// MSVC inlines nothing without optimisation. Its attribute for a lambda needs C++20.
#define INGOT_INLINE __forceinline
#define INGOT_INLINE_LAMBDA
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
