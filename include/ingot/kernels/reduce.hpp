// Reductions along any axes, and the positions of extremes.
#ifndef INGOT_KERNELS_REDUCE_HPP
#define INGOT_KERNELS_REDUCE_HPP

#include "ingot/kernels/loops/reduction_axes.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <class Fold, int Kept, class Shape, class Out, class In>
INGOT_INLINE void reduce_floats(Shape shape, Out out, In in) {
  const auto reduce_slices = [](auto slices, Out to, In from) INGOT_INLINE_LAMBDA {
    simd::Vec result =
        slices.template fold<Fold>([](auto x) INGOT_INLINE_LAMBDA { return Fold::term(x.load()); }, from);
    if constexpr (is_same<Fold, Mean>) result = result / float(slices.length());
    simd::store_strided(to.data, get<-1>(to.strides), result, slices.width);
  };
  for_each_slice<Kept>(shape, reduce_slices, out, in);
}

template <class Fold, int Kept, class Shape, class Out, class In>
INGOT_INLINE void reduce_scalars(Shape shape, Out out, In in) {
  using T = typename Out::Element;
  const auto reduce_slices = [&](Out to, In from) INGOT_INLINE_LAMBDA {
    for (Index i = 0; i < get<-1>(shape); ++i) {
      T result = Fold::template identity<T>();
      Index length = 0;
      const auto step = [&](In at) INGOT_INLINE_LAMBDA {
        result = Fold::combine(result, Fold::term(*at.element(0, i)));
        ++length;
      };
      for_each_position<Kept, Shape::rank - 1>(shape, step, from);
      if constexpr (is_same<Fold, Mean>) {
        if (scalar::is_floating<T> || length > 0) result = T(result / decltype(result + length)(length));
      }
      *to.element(0, i) = result;
    }
  };
  for_each_position<0, Kept>(shape, reduce_slices, out, in);
}

template <class Fold, class T> INGOT_INLINE bool beats(T challenger, T best, bool wins_ties) {
  if (scalar::is_nan(best)) return wins_ties && scalar::is_nan(challenger);
  if (challenger == best) return wins_ties;
  return scalar::is_nan(challenger) || (is_same<Fold, Maximum> ? challenger > best : challenger < best);
}

} // namespace detail

/// Reduces the last `Reduced` axes before the inner one of `in`, which is [kept..., reduced..., inner]. `out` has
/// extent Fixed<1> in their place. Fold is Sum, Mean, SumOfSquares, Product, Maximum or Minimum.
template <class Fold, int Reduced = 1, class Out, class In> INGOT_NOINLINE void reduce(Out out, In in) {
  static_assert(Out::rank == In::rank, "the result keeps the reduced axes, with extent 1");
  constexpr int kept = In::rank - Reduced - 1;
  if constexpr (detail::is_same<typename In::Element, float>) {
    detail::reduce_floats<Fold, kept>(in.shape, detail::cursor<In::rank>(out), detail::cursor<In::rank>(in));
  } else {
    detail::reduce_scalars<Fold, kept>(in.shape, detail::cursor<In::rank>(out), detail::cursor<In::rank>(in));
  }
}

/// Which of several equal extremes counts.
enum class Tie { first, last };

/// The position of the Maximum or Minimum along the last axis but one of `in`; `out` has extent Fixed<1> there. NaN is
/// more extreme than any number.
template <class Fold, Tie Winner = Tie::first, class Out, class In> INGOT_NOINLINE void arg_reduce(Out out, In in) {
  static_assert(Out::rank == In::rank, "the result keeps the reduced axis, with extent 1");
  using Position = typename Out::Element;
  constexpr int kept = In::rank - 2;
  const auto length = extent<-2>(in);
  const auto to_start = detail::cursor<In::rank>(out);
  const auto from_start = detail::cursor<In::rank>(in);

  // Vectors count positions in floats, which are exact up to 2^24.
  if constexpr (simd::lanes > 1 && detail::is_same<typename In::Element, float> &&
                bound_of<decltype(length)> <= 1 << 24) {
    using Choice = detail::Conditional<Winner == Tie::first, Minimum, Maximum>;
    const auto search = [&](auto slices, auto to, auto from) INGOT_INLINE_LAMBDA {
      const simd::Vec best = slices.template fold<Fold>([](auto x) INGOT_INLINE_LAMBDA { return x.load(); }, from);
      simd::Vec next = slices.one_per_lane ? simd::zero() : simd::lane_numbers();
      const auto position_if_best = [&](auto run) INGOT_INLINE_LAMBDA {
        const simd::Vec x = run.load();
        const simd::Vec position = next;
        next += slices.one_per_lane ? 1.0F : float(simd::lanes);
        return select(x == best || is_nan(x), position, Choice::template identity<float>());
      };
      float positions[simd::lanes];
      simd::store(positions, slices.template fold<Choice>(position_if_best, from));
      for (Index i = 0; i < slices.width; ++i) *to.element(0, i) = length > 0 ? Position(positions[i]) : 0;
    };
    detail::for_each_slice<kept>(in.shape, search, to_start, from_start);
  } else {
    const auto search = [&](auto to, auto from) INGOT_INLINE_LAMBDA {
      for (Index i = 0; i < extent<-1>(in); ++i) {
        Index best = 0;
        for (Index at = 1; at < length; ++at) {
          if (detail::beats<Fold>(*from.element(at, i), *from.element(best, i), Winner == Tie::last)) best = at;
        }
        *to.element(0, i) = Position(best);
      }
    };
    detail::for_each_position<0, kept>(in.shape, search, to_start, from_start);
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
