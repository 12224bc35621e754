// Running sums and products.
#ifndef INGOT_KERNELS_INDEXING_CUMULATE_HPP
#define INGOT_KERNELS_INDEXING_CUMULATE_HPP

#include "ingot/kernels/indexing/merge.hpp"
#include "ingot/kernels/loops/direction.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// An exclusive result leaves its own element out.
enum class Scan { inclusive, exclusive };

/// Along the middle axis of dense [outer, length, inner] views.
template <Merge How, class In, class Out> INGOT_NOINLINE void cumulate(In in, Out out, Scan scan, Direction direction) {
  static_assert(How == Merge::add || How == Merge::multiply);
  using T = typename Out::Element;
  const bool exclusive = scan == Scan::exclusive;
  const bool reverse = direction == Direction::reverse;
  const Index length = extent<1>(in);
  const auto inner = extent<2>(in);
  const Index step = reverse ? -Index(inner) : Index(inner);
  for (Index o = 0; o < extent<0>(in) && length > 0; ++o) {
    const Index first = (o * length + (reverse ? length - 1 : 0)) * inner;
    if (exclusive) {
      detail::fill_run(out.data + first, T(How == Merge::add ? 0 : 1), inner);
    } else {
      detail::copy_run(out.data + first, in.data + first, inner);
    }
    for (Index i = 1, at = first + step; i < length; ++i, at += step) {
      detail::merge_runs<How>(out.data + at, out.data + (at - step), in.data + (exclusive ? at - step : at), inner);
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
