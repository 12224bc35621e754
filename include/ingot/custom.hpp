// What the function behind a custom operator receives.
#pragma once

#include "ingot/core/suspend_macros.hpp"

#include <stddef.h>
#include <stdint.h>

#include "ingot/core/config.hpp"
#include "ingot/core/status.hpp"

namespace ingot {
namespace shared_types {

/// A dense, row-major tensor that belongs to the caller. T is const for an input.
template <class T> struct TensorRef {
  static constexpr int max_rank = 16;

  T* data;
  int rank;
  ptrdiff_t shape[max_rank];

  /// A negative axis counts from the end.
  INGOT_ABI_TAG constexpr ptrdiff_t extent(int axis) const { return shape[axis < 0 ? axis + rank : axis]; }

  /// The number of elements.
  INGOT_ABI_TAG constexpr ptrdiff_t size() const {
    ptrdiff_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= shape[axis];
    return count;
  }

  INGOT_ABI_TAG constexpr T& operator[](ptrdiff_t position) const { return data[position]; }
  INGOT_ABI_TAG constexpr T* begin() const { return data; }
  INGOT_ABI_TAG constexpr T* end() const { return data + size(); }
};

} // namespace shared_types
} // namespace ingot

#include "ingot/core/restore_macros.hpp"
