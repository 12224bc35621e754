// How a kernel spreads work over threads.
#ifndef INGOT_CORE_PARALLEL_FOR_HPP
#define INGOT_CORE_PARALLEL_FOR_HPP

#include "ingot/core/executor.hpp"
#include "ingot/core/meta.hpp"

namespace ingot {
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

#endif
