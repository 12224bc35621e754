// Internal: how a --portable model calls the build that it has chosen.
#pragma once

#include "ingot/core/executor.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace portable {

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
