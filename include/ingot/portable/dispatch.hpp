// Internal: how a --portable model chooses among its builds.
#pragma once

#include "ingot/core/executor.hpp"
#include "ingot/portable/builds.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace portable {

#if INGOT_HAS_X86_BUILDS
INGOT_INLINE bool runs_avx2() {
  __builtin_cpu_init(); // For a run from a static constructor. After the first call it only tests a flag.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

INGOT_INLINE bool runs_avx512() {
  return runs_avx2() && __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

INGOT_INLINE bool runs_avx512_vnni() { return runs_avx512() && __builtin_cpu_supports("avx512vnni"); }
#endif

/// Each build is compiled once, for callers with threads and without.
INGOT_INLINE const Executor& executor_of(const Executor& executor) { return executor; }
INGOT_INLINE Executor executor_of(Serial) {
  const auto in_order = [](void*, int count, void (*task)(void*, int), void* argument) {
    for (int index = 0; index < count; ++index) task(argument, index);
  };
  return {in_order, nullptr};
}

} // namespace portable
} // namespace INGOT_ABI
} // namespace ingot
