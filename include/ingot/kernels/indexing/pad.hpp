// Growing a tensor at the ends of its axes.
#ifndef INGOT_KERNELS_INDEXING_PAD_HPP
#define INGOT_KERNELS_INDEXING_PAD_HPP

#include "ingot/kernels/indexing/padding.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <Padding Kind, class In, class Out, class Before> struct Padder {
  using T = typename Out::Element;
  In in;
  Out out;
  Before before;
  T filler;

  template <int Axis> INGOT_INLINE void fill(T* to) const {
    if constexpr (Axis == Out::rank - 1) {
      fill_run(to, filler, extent<Axis>(out));
    } else {
      for (Index i = 0; i < extent<Axis>(out); ++i) fill<Axis + 1>(to + i * stride<Axis>(out));
    }
  }

  INGOT_INLINE void pad_row(const T* from, T* to) const {
    const auto lead = get<-1>(before);
    const auto size = extent<-1>(in);
    const auto trail = extent<-1>(out) - lead - size;
    copy_run(to + lead, from, size);
    if constexpr (Kind == Padding::constant) {
      fill_run(to, filler, lead);
      fill_run(to + lead + size, filler, trail);
    } else {
      for (Index i = 0; i < lead; ++i) to[i] = from[padded_source<Kind>(i - lead, size)];
      for (Index i = size; i < size + trail; ++i) to[lead + i] = from[padded_source<Kind>(i, size)];
    }
  }

  template <int Axis> INGOT_INLINE void pad(const T* from, T* to) const {
    if constexpr (Axis == Out::rank - 1) {
      pad_row(from, to);
    } else {
      for (Index i = 0; i < extent<Axis>(out); ++i) {
        const Index source = padded_source<Kind>(i - get<Axis>(before), extent<Axis>(in));
        if (Kind == Padding::constant && source < 0) {
          fill<Axis + 1>(to + i * stride<Axis>(out));
        } else {
          pad<Axis + 1>(from + source * stride<Axis>(in), to + i * stride<Axis>(out));
        }
      }
    }
  }
};

} // namespace detail

/// Puts `in` into `out` at the position `before`, and fills the rest. The last axis of both has stride 1. Only
/// Padding::constant can grow an empty axis.
template <Padding Kind, class In, class Out, class Before>
INGOT_NOINLINE void pad(In in, Out out, Before before, typename Out::Element filler = {}) {
  detail::Padder<Kind, In, Out, Before>{in, out, before, filler}.template pad<0>(in.data, out.data);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
