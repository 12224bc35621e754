// Internal: all code up to end_build.hpp is compiled for INGOT_BUILD, whatever the compiler's flags are.

#define INGOT_DETAIL_STACK(name) INGOT_PRAGMA(push_macro(name))
#include "ingot/simd/build_macros.hpp"
#undef INGOT_DETAIL_STACK

#include "ingot/simd/target.hpp"

// The one instruction that AArch64 gains is written in assembly.
#if defined(__x86_64__) && defined(__clang__)
#pragma clang attribute push(__attribute__((target(INGOT_X86_BUILD_FEATURES))), apply_to = function)
#elif defined(__x86_64__)
#pragma GCC push_options
#define INGOT_DETAIL_TARGET(features) INGOT_PRAGMA(GCC target(features))
INGOT_DETAIL_TARGET(INGOT_X86_BUILD_FEATURES)
#endif
