// Internal: how a model chooses one of the builds of builds.hpp, and calls it.
#pragma once

#include "ingot/core/executor.hpp"
#include "ingot/core/meta.hpp"

#if INGOT_CAN_BUILD(AVX2)
#include "ingot/simd/x86/cpu.hpp"
#elif INGOT_CAN_BUILD(DOTPROD)
#include "ingot/simd/neon/cpu.hpp"
#endif

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

#if INGOT_DETAIL_BUILDS != 0
/// Zero until the first run. Threads that race store the same number, so this needs no lock and no start-up code.
inline uint32_t detected_builds = 0;

INGOT_NOINLINE __attribute__((cold)) inline uint32_t detect_once() {
  const uint32_t builds = detect_builds() | 1U;
  __atomic_store_n(&detected_builds, builds, __ATOMIC_RELAXED);
  return builds;
}

/// A bit for each build that this processor runs.
INGOT_INLINE uint32_t runnable_builds() {
  const uint32_t known = __atomic_load_n(&detected_builds, __ATOMIC_RELAXED);
  return known != 0 ? known : detect_once();
}
#endif

/// A build in a source file is compiled once, for callers with threads and without.
INGOT_INLINE const Executor& executor_of(const Executor& executor) { return executor; }
INGOT_INLINE Executor executor_of(Serial) {
  const auto in_order = [](void*, int count, void (*task)(void*, int), void* argument) {
    for (int index = 0; index < count; ++index) task(argument, index);
  };
  return {in_order, nullptr};
}

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
