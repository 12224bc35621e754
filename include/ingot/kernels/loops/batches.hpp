// The matrices along the leading axes of a view, numbered in row-major order.
#ifndef INGOT_KERNELS_LOOPS_BATCHES_HPP
#define INGOT_KERNELS_LOOPS_BATCHES_HPP

#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The offset of matrix number `batch` in a view whose first `Axes` axes run over `shape`.
template <int Axes, class Shape, class V>
INGOT_INLINE Index batch_offset([[maybe_unused]] Index batch, [[maybe_unused]] const Shape& shape,
                                [[maybe_unused]] const V& of) {
  if constexpr (Axes == 0) {
    return 0;
  } else if constexpr (Axes == 1) {
    return batch * stride<0>(of);
  } else {
    const Index size = larger(get<Axes - 1>(shape), 1);
    return batch % size * stride<Axes - 1>(of) + batch_offset<Axes - 1>(batch / size, shape, of);
  }
}

template <int Axes, class Shape> INGOT_INLINE constexpr auto batch_count([[maybe_unused]] const Shape& shape) {
  if constexpr (Axes == 0) {
    return Fixed<1>{};
  } else {
    return batch_count<Axes - 1>(shape) * get<Axes - 1>(shape);
  }
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
