// The largest or smallest elements along an axis.
#ifndef INGOT_KERNELS_INDEXING_TOP_K_HPP
#define INGOT_KERNELS_INDEXING_TOP_K_HPP

#include "ingot/kernels/indexing/ranking.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Which elements top_k keeps.
enum class Keep { largest, smallest };

namespace detail {

/// The best items so far, in a heap with the worst on top.
template <class Item> struct BestOfMany {
  struct Worse {
    INGOT_INLINE bool operator()(Item a, Item b) const { return a < b; }
  };
  Heap<Item, Worse> heap;

  template <class Read> INGOT_INLINE BestOfMany(Item* best, Index k, Read read) : heap(filled(best, k, read), k, {}) {}
  INGOT_INLINE Item worst() const { return heap.top(); }
  INGOT_INLINE void offer(Item item) {
    if (worst() < item) heap.replace_top(item);
  }
  INGOT_INLINE void finish(Item* /*best*/) {
    while (heap.size > 1) heap.pop();
  }

private:
  template <class Read> INGOT_INLINE static Item* filled(Item* items, Index count, Read read) {
    for (Index i = 0; i < count; ++i) items[i] = read(i);
    return items;
  }
};

/// The same for so few that they stay sorted in registers, with no branch that the data decides.
template <class Item, Index K> struct BestOfFew {
  Item items[K];

  template <class Read> INGOT_INLINE BestOfFew(Item* /*best*/, Index /*k*/, Read read) {
    for (Item& item : items) item = Item::of(0, -1);
    for (Index i = 0; i < K; ++i) offer(read(i));
  }
  INGOT_INLINE Item worst() const { return items[K - 1]; }
  INGOT_INLINE void offer(Item item) {
    INGOT_UNROLL
    for (Index i = 0; i < K; ++i) Item::sort(items[i], item);
  }
  INGOT_INLINE void finish(Item* best) const {
    INGOT_UNROLL
    for (Index i = 0; i < K; ++i) best[i] = items[i];
  }
};

/// Leaves the best `k` of a slice in `best`, in order.
template <Keep Kept, class T, class Stride, class Item, class K>
INGOT_INLINE void rank_slice(const T* slice, Stride stride, Index length, Item* best, K k) {
  const auto ranked = [&](Index i) INGOT_INLINE_LAMBDA {
    const auto key = order_key(slice[i * stride]);
    return Item::of(Kept == Keep::largest ? key : ~key, i);
  };
  constexpr bool few = is_fixed<K> && bound_of<K> >= 1 && bound_of<K> <= 8;
  Conditional<few, BestOfFew<Item, bound_of<K>>, BestOfMany<Item>> kept(best, k, ranked);

  Index next = k;
  if constexpr (is_same<T, float> && is_fixed_at<Stride, 1> && simd::lanes > 1) {
    // Most vectors of a long slice hold nothing that beats the worst element kept.
    for (; next + simd::lanes <= length; next += simd::lanes) {
      const simd::Vec worst = slice[kept.worst().position()];
      const simd::Vec x = simd::load(slice + next);
      if (!simd::any(!(Kept == Keep::largest ? x <= worst : x >= worst))) continue;
      INGOT_NO_UNROLL
      for (Index i = 0; i < simd::lanes; ++i) kept.offer(ranked(next + i));
    }
  }
  for (; next < length; ++next) kept.offer(ranked(next));
  kept.finish(best);
}

} // namespace detail

/// From dense [outer, length, inner] into [outer, k, inner], best first. Of equal elements the earlier wins, and NaN is
/// the largest number. `scratch` holds 8 bytes for each of the k, or 16 for elements of 8 bytes.
template <Keep Kept, class In, class Values, class Positions>
INGOT_NOINLINE void top_k(In in, Values values, Positions positions, void* scratch) {
  auto* best = static_cast<detail::Ranked<scalar::Wrapping<typename In::Element>>*>(scratch);
  const auto k = extent<1>(values);
  const auto inner = extent<2>(in);
  for (Index o = 0; o < extent<0>(in) && k > 0; ++o) {
    for (Index i = 0; i < inner; ++i) {
      const auto* slice = in.data + o * stride<0>(in) + i;
      detail::rank_slice<Kept>(slice, inner, extent<1>(in), best, k);
      for (Index n = 0; n < k; ++n) {
        values.data[(o * k + n) * inner + i] = slice[best[n].position() * inner];
        positions.data[(o * k + n) * inner + i] = best[n].position();
      }
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
