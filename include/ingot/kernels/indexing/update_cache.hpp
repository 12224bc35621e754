// Writes new tokens into a cache of keys or values.
#ifndef INGOT_KERNELS_INDEXING_UPDATE_CACHE_HPP
#define INGOT_KERNELS_INDEXING_UPDATE_CACHE_HPP

#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// `cache` with `tokens` in the slots from starts[sequence] on, and zeros from behind them up to slot `cleared`.
///
/// The views are [sequences, heads, slots, depth]. `cache` and `out` are dense, and may be the same. The last axis of
/// `tokens` has stride 1. The caller has checked that they fit.
template <class Cache, class Tokens, class Out>
INGOT_NOINLINE void update_cache(Cache cache, Tokens tokens, const int64_t* starts, Index cleared, Out out) {
  using T = typename Out::Element;
  if (out.data != cache.data) detail::copy_run(out.data, cache.data, Index(element_count(out)));
  for (Index sequence = 0; sequence < extent<0>(out); ++sequence) {
    const auto start = Index(starts[sequence]);
    for (Index head = 0; head < extent<1>(out); ++head) {
      const T* from = tokens.data + sequence * stride<0>(tokens) + head * stride<1>(tokens);
      T* to = out.data + sequence * stride<0>(out) + head * stride<1>(out) + start * stride<2>(out);
      for (Index token = 0; token < extent<2>(tokens); ++token, to += stride<2>(out))
        detail::copy_run(to, from + token * stride<2>(tokens), extent<3>(out));
      const Index spare = (cleared - start - extent<2>(tokens)) * extent<3>(out);
      if (spare > 0) memset(static_cast<void*>(to), 0, size_t(spare) * sizeof(T));
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
