// What the function behind a custom operator receives.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "ingot/core/status.hpp"

namespace ingot {

/// A dense, row-major tensor that belongs to the caller. T is const for an input.
template <class T> struct TensorRef {
  static constexpr int max_rank = 16;

  T* data;
  int rank;
  ptrdiff_t shape[max_rank];

  /// A negative axis counts from the end.
  constexpr ptrdiff_t extent(int axis) const { return shape[axis < 0 ? axis + rank : axis]; }

  /// The number of elements.
  constexpr ptrdiff_t size() const {
    ptrdiff_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= shape[axis];
    return count;
  }

  constexpr T& operator[](ptrdiff_t position) const { return data[position]; }
  constexpr T* begin() const { return data; }
  constexpr T* end() const { return data + size(); }
};

} // namespace ingot
