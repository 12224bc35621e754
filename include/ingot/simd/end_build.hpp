// Internal: closes what begin_build.hpp opened.

#if defined(__x86_64__) && defined(__clang__)
#pragma clang attribute pop
#elif defined(__x86_64__)
#pragma GCC pop_options
#endif

#undef INGOT_BUILD
#define INGOT_DETAIL_STACK(name) INGOT_PRAGMA(pop_macro(name))
#include "ingot/simd/build_macros.hpp"
#undef INGOT_DETAIL_STACK
