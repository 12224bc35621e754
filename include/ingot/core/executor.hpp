// How a kernel spreads work over threads without knowing of any.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot {

/// Runs everything on the calling thread, at no cost.
struct Serial {};

/// The caller's threads. `run` must call task(argument, i) once for each i in [0, count), on any
/// threads and in any order, and return when all calls have.
struct Executor {
  void (*run)(void* context, int count, void (*task)(void* argument, int index), void* argument);
  void* context;
};

inline namespace INGOT_ABI {
namespace detail {

/// Calls body(i) for each i in [0, count). The split never depends on the number of threads, so
/// neither do the results.
template <class Body> INGOT_INLINE void parallel_for(Serial, Index count, Body body) {
  for (Index i = 0; i < count; ++i) body(i);
}

template <class Body> void parallel_for(const Executor& executor, Index count, Body body) {
  if (count <= 1) return parallel_for(Serial{}, count, body);
  executor.run(
      executor.context, int(count), [](void* argument, int i) { (*static_cast<Body*>(argument))(Index(i)); }, &body);
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
