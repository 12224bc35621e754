// Writing elements by index, in the order of the indices. A negative index counts from the end of its axis.
#ifndef INGOT_KERNELS_INDEXING_SCATTER_HPP
#define INGOT_KERNELS_INDEXING_SCATTER_HPP

#include "ingot/kernels/indexing/merge.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <class Data, class Out> INGOT_INLINE void start_from(Data data, Out out) {
  if (out.data != data.data) copy_run(out.data, data.data, element_count(out));
}

} // namespace detail

/// `data` with updates[o, m, i] merged into [o, indices[m], i]. All are dense, and `out` may be `data`.
template <Merge How, class Data, class Indices, class Updates, class Out>
INGOT_NOINLINE Status scatter(Data data, Indices indices, Updates updates, Out out) {
  if (!detail::all_inside(indices.data, extent<0>(indices), extent<1>(out))) return Status::index_out_of_range;
  detail::start_from(data, out);
  for (Index o = 0; o < extent<0>(out); ++o) {
    for (Index m = 0; m < extent<0>(indices); ++m) {
      const Index position = detail::position_of(indices.data[m], extent<1>(out));
      auto* to = out.data + o * stride<0>(out) + position * stride<1>(out);
      const auto* from = updates.data + o * stride<0>(updates) + m * stride<1>(updates);
      if constexpr (How == Merge::replace) {
        detail::copy_run(to, from, extent<2>(out));
      } else {
        detail::merge_runs<How>(to, to, from, extent<2>(out));
      }
    }
  }
  return Status::ok;
}

/// The inverse of gather_elements. `data` and `out` are dense, and may be the same.
template <int Axis, Merge How, class Data, class Indices, class Updates, class Out>
INGOT_NOINLINE Status scatter_elements(Data data, Indices indices, Updates updates, Out out) {
  detail::start_from(data, out);
  const auto put = [](auto& element, const auto& update)
                       INGOT_INLINE_LAMBDA { element = detail::merged<How>(element, update); };
  return detail::for_each_indexed<Axis>(out, indices, put, updates);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
