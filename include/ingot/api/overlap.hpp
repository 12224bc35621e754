// Tells whether the memory that a run writes is shared with any other of its arguments.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The memory of one argument.
struct Footprint {
  const void* first;
  size_t bytes;

  INGOT_INLINE uintptr_t start() const { return reinterpret_cast<uintptr_t>(first); }
  INGOT_INLINE uintptr_t end() const { return start() + bytes; }
};

template <class T> INGOT_INLINE Footprint footprint(const T* first, int64_t count) {
  return {first, size_t(count) * sizeof(T)};
}

/// For a tensor that has room in the workspace. If it lies there, it counts as part of the workspace.
template <class T> INGOT_INLINE Footprint footprint(const T* first, int64_t count, const void* workspace, size_t room) {
  return footprint(first, static_cast<const void*>(first) == static_cast<const char*>(workspace) + room ? 0 : count);
}

INGOT_INLINE bool intersect(Footprint a, Footprint b) {
  // -a.bytes < a.start() - b.start() < b.bytes, as one comparison.
  return a.bytes != 0 && b.bytes != 0 && a.start() - b.start() + (a.bytes - 1) < a.bytes + b.bytes - 1;
}

/// A heapsort, since qsort may allocate.
inline void sort_by_start(Footprint* items, Index count) {
  const auto sink = [items](Footprint item, Index hole, Index size) {
    for (Index child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
      if (child + 1 < size && items[child].start() < items[child + 1].start()) ++child;
      if (items[child].start() <= item.start()) break;
      items[hole] = items[child];
    }
    items[hole] = item;
  };
  for (Index i = count / 2; i-- > 0;) sink(items[i], i, count);
  for (Index last = count; last-- > 1;) {
    const Footprint displaced = items[last];
    items[last] = items[0];
    sink(displaced, 0, last);
  }
}

INGOT_NOINLINE inline bool overlap_by_sorting(Footprint* all, Index count, Index written) {
  Index sorted = 0;
  for (Index i = 0; i < written; ++i) {
    if (all[i].bytes != 0) all[sorted++] = all[i];
  }
  sort_by_start(all, sorted);
  for (Index i = 1; i < sorted; ++i) {
    if (intersect(all[i - 1], all[i])) return true;
  }
  for (Index i = written; i < count; ++i) {
    Index low = 0;
    for (Index high = sorted; low < high;) {
      const Index middle = (low + high) / 2;
      if (all[middle].end() <= all[i].start()) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low < sorted && intersect(all[low], all[i])) return true;
  }
  return false;
}

/// Whether one of the first `Written` shares a byte with any other. The rest are only read, and may share.
template <Index Written, size_t Count> INGOT_INLINE bool overlap(Footprint (&all)[Count]) {
  constexpr Index most_pairs = 64;
  if constexpr (Written * Index(Count) > most_pairs) {
    return overlap_by_sorting(all, Index(Count), Written);
  } else {
    INGOT_UNROLL
    for (Index i = 0; i < Written; ++i) {
      INGOT_UNROLL
      for (Index j = 0; j < Index(Count); ++j) {
        if (i < j && intersect(all[i], all[j])) return true;
      }
    }
    return false;
  }
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
