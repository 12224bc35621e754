// Reading elements by index. A negative index counts from the end of its axis.
#ifndef INGOT_KERNELS_INDEXING_GATHER_HPP
#define INGOT_KERNELS_INDEXING_GATHER_HPP

#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// out[o, m, i] = data[o, indices[m], i]. The last axis has stride 1, and the indices are dense.
template <class Data, class Indices, class Out> INGOT_NOINLINE Status gather(Data data, Indices indices, Out out) {
  if (!detail::all_inside(indices.data, extent<0>(indices), extent<1>(data))) return Status::index_out_of_range;
  for (Index o = 0; o < extent<0>(out); ++o) {
    const auto* from = data.data + o * stride<0>(data);
    auto* to = out.data + o * stride<0>(out);
    for (Index m = 0; m < extent<0>(indices); ++m) {
      const Index position = detail::position_of(indices.data[m], extent<1>(data));
      detail::copy_run(to + m * stride<1>(out), from + position * stride<1>(data), extent<2>(out));
    }
  }
  return Status::ok;
}

/// numpy.take_along_axis, for any strides. The other axes of `data` may be longer than those of `indices`.
template <int Axis, class Data, class Indices, class Out>
INGOT_NOINLINE Status gather_elements(Data data, Indices indices, Out out) {
  const auto take = [](const auto& element, auto& result) INGOT_INLINE_LAMBDA { result = element; };
  return detail::for_each_indexed<Axis>(data, indices, take, out);
}

/// Turns dense [count, rank] coordinates into row-major positions in `shape`.
template <class Coordinates, class Out, class Shape>
INGOT_NOINLINE Status flatten_indices(Coordinates coordinates, Out out, Shape shape) {
  const auto extents = shape.values();
  for (Index i = 0; i < extent<0>(coordinates); ++i) {
    Index position = 0;
    for (int axis = 0; axis < Shape::rank; ++axis) {
      const auto index = coordinates.data[i * Shape::rank + axis];
      if (!detail::is_inside(index, extents[axis])) return Status::index_out_of_range;
      position = position * extents[axis] + detail::position_of(index, extents[axis]);
    }
    out.data[i] = position;
  }
  return Status::ok;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
