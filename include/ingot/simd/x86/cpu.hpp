// Internal: which builds of a --portable model this processor can run.
#pragma once

#include "ingot/core/config.hpp"
#include "ingot/simd/x86/builds.hpp"

#if INGOT_HAS_X86_BUILDS
namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

INGOT_INLINE bool runs_avx2() {
  __builtin_cpu_init(); // For a run from a static constructor. After the first call it only tests a flag.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2");
}

INGOT_INLINE bool runs_avx512() {
  return runs_avx2() && __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

INGOT_INLINE bool runs_avx512_vnni() { return runs_avx512() && __builtin_cpu_supports("avx512vnni"); }
INGOT_INLINE bool runs_avx512_bf16() { return runs_avx512_vnni() && __builtin_cpu_supports("avx512bf16"); }

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
#endif
