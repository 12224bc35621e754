#include "ops/reduction/reduction_axes.hpp"

#include <algorithm>

#include "ir/builder.hpp"

namespace ingot::translator {

ReductionSlices::ReductionSlices(const Ints& sizes, const Ints& axes) : starts{0}, offsets{0} {
  const Ints strides = dense_strides(sizes);
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    Ints& positions = std::find(axes.begin(), axes.end(), axis) != axes.end() ? offsets : starts;
    Ints finer;
    for (const int64_t position : positions) {
      for (int64_t i = 0; i < sizes[axis]; ++i) finer.push_back(position + i * strides[axis]);
    }
    positions = std::move(finer);
  }
}

Ints permuted_axes(const Ints& axes, const Ints& order) {
  Ints result = permute(inverse(order), axes);
  std::sort(result.begin(), result.end());
  return result;
}

bool suits_vectors(const Layout& layout) {
  for (int64_t axis = std::ssize(layout.shape) - 1; axis >= 0; --axis) {
    if (layout.shape[axis] != 1) return layout.strides[axis] == 1 || layout.strides[axis] == 0 || layout.is_dense();
  }
  return true;
}

} // namespace ingot::translator
