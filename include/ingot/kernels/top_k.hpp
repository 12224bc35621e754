// The largest or smallest elements along an axis.
#pragma once

#include "ingot/kernels/indexing/ranking.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Leaves the best `k` of a line in `best`, in order.
template <bool Largest, class T, class Stride, class Item>
INGOT_INLINE void rank_line(const T* line, Stride stride, Index length, Item* best, Index k) {
  const auto ranked = [&](Index i) INGOT_INLINE_LAMBDA {
    const auto key = order_key(line[i * stride]);
    return Item::of(Largest ? key : ~key, i);
  };
  for (Index i = 0; i < k; ++i) best[i] = ranked(i);
  Heap heap(best, k, [](Item a, Item b) INGOT_INLINE_LAMBDA { return a < b; });
  const auto offer = [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      if (const Item item = ranked(i); heap.top() < item) heap.replace_top(item);
    }
  };

  Index next = k;
  if constexpr (is_same<T, float> && is_fixed_at<Stride, 1> && simd::lanes > 1) {
    // Most vectors of a long line hold nothing that beats the worst element kept.
    for (; next + simd::lanes <= length; next += simd::lanes) {
      const simd::Vec worst = line[heap.top().position()];
      const simd::Vec x = simd::load(line + next);
      if (simd::any(!(Largest ? x <= worst : x >= worst))) offer(next, next + simd::lanes);
    }
  }
  offer(next, length);
  while (heap.size > 1) heap.pop();
}

} // namespace detail

/// From dense [outer, length, inner] into [outer, k, inner], best first. Of equal elements the earlier wins, and NaN is
/// the largest number. `scratch` holds 8 bytes for each of the k, or 16 for elements of 8 bytes.
template <bool Largest, class In, class Values, class Positions>
INGOT_NOINLINE void top_k(In in, Values values, Positions positions, void* scratch) {
  auto* best = static_cast<detail::Ranked<scalar::Wrapping<typename In::Element>>*>(scratch);
  const Index k = extent<1>(values);
  const auto inner = extent<2>(in);
  for (Index o = 0; o < extent<0>(in) && k > 0; ++o) {
    for (Index i = 0; i < inner; ++i) {
      const auto* line = in.data + o * stride<0>(in) + i;
      detail::rank_line<Largest>(line, inner, extent<1>(in), best, k);
      for (Index n = 0; n < k; ++n) {
        values.data[(o * k + n) * inner + i] = line[best[n].position() * inner];
        positions.data[(o * k + n) * inner + i] = best[n].position();
      }
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot
