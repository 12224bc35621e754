// The ways in which a new value joins an old one.
#ifndef INGOT_KERNELS_INDEXING_MERGE_HPP
#define INGOT_KERNELS_INDEXING_MERGE_HPP

#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class Merge { replace, add, multiply, max, min };

namespace detail {

template <Merge How, class T> INGOT_INLINE T merged([[maybe_unused]] const T& old, const T& update) {
  if constexpr (How == Merge::replace) {
    return update;
  } else if constexpr (is_same<T, simd::Vec>) {
    if (How == Merge::add) return old + update;
    if (How == Merge::multiply) return old * update;
    return How == Merge::max ? simd::max(old, update) : simd::min(old, update);
  } else if constexpr (is_same<T, bool>) {
    return How == Merge::add || How == Merge::max ? old || update : old && update;
  } else {
    if (How == Merge::add) return scalar::add(old, update);
    if (How == Merge::multiply) return scalar::multiply(old, update);
    return How == Merge::max ? scalar::max(old, update) : scalar::min(old, update);
  }
}

template <Merge How, class T, class Size>
INGOT_INLINE void merge_runs(T* to, const T* old, const T* updates, Size size) {
  for_each_pack<T>(size, [&](Index i, auto pack) INGOT_INLINE_LAMBDA {
    pack.store(to + i, merged<How>(pack.load(old + i), pack.load(updates + i)));
  });
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
