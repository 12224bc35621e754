// Putting elements in order without the C++ library: keys that compare as integers, and a binary heap.
#ifndef INGOT_KERNELS_INDEXING_RANKING_HPP
#define INGOT_KERNELS_INDEXING_RANKING_HPP

#include "ingot/core/arithmetic.hpp"
#include "ingot/core/float_bits.hpp"
#include "ingot/core/float_types.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// An unsigned number that orders as `x` does. Both zeros are equal, and NaN is above everything.
template <class T> INGOT_INLINE scalar::Wrapping<T> order_key(T x) {
  using Key = scalar::Wrapping<T>;
  constexpr Key top = Key(1) << (8 * sizeof(Key) - 1);
  if constexpr (scalar::is_floating<T>) {
    const Key bits = bit_cast<Key>(x);
    // With masks, as a branch on the sign would be a guess.
    const Key negative = Key(0) - (bits >> (8 * sizeof(Key) - 1));
    return (((bits & ~top) ^ negative) - negative + top) | (Key(0) - Key(scalar::is_nan(x)));
  } else {
    return scalar::is_signed<T> ? Key(x) ^ top : Key(x);
  }
}

/// An element's key and position. The higher key ranks higher, and of equal ones the earlier.
template <class Key> struct Ranked {
  Key key;
  uint64_t place;

  INGOT_INLINE static Ranked of(Key key, Index position) { return {key, uint64_t(position)}; }
  INGOT_INLINE Index position() const { return Index(place); }
  INGOT_INLINE bool operator<(Ranked other) const {
    return key < other.key || (key == other.key && place > other.place);
  }
  INGOT_INLINE static void sort(Ranked& higher, Ranked& lower) {
    const Ranked first = higher;
    if (first < lower) {
      higher = lower;
      lower = first;
    }
  }
};

/// Both in one word, so that ranking is one comparison.
template <> struct Ranked<uint32_t> {
  uint64_t word;

  INGOT_INLINE static Ranked of(uint32_t key, Index position) { return {uint64_t(key) << 32 | ~uint32_t(position)}; }
  INGOT_INLINE Index position() const { return Index(~word & UINT32_MAX); }
  INGOT_INLINE bool operator<(Ranked other) const { return word < other.word; }
  INGOT_INLINE static void sort(Ranked& higher, Ranked& lower) {
    const uint64_t larger_word = higher.word < lower.word ? lower.word : higher.word;
    lower.word ^= higher.word ^ larger_word;
    higher.word = larger_word;
  }
};

/// No item comes `before` the one at the top.
template <class Item, class Before> struct Heap {
  Item* items;
  Index size;
  Before before;

  INGOT_INLINE Heap(Item* unordered, Index count, Before order) : items(unordered), size(count), before(order) {
    for (Index i = size / 2; i-- > 0;) sink(i, items[i]);
  }

  INGOT_INLINE Item top() const { return items[0]; }
  INGOT_INLINE void replace_top(Item item) { sink(0, item); }

  /// Moves the top to just past the heap, so that popping all leaves the items sorted from last to first.
  INGOT_INLINE Item pop() {
    const Item first = items[0];
    --size;
    sink(0, items[size]);
    return items[size] = first;
  }

private:
  void sink(Index at, Item item) {
    for (Index child = 2 * at + 1; child < size; child = 2 * at + 1) {
      child += Index(before(items[smaller(child + 1, size - 1)], items[child]));
      if (!before(items[child], item)) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = item;
  }
};

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
