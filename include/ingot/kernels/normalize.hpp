// Layer, RMS, instance and group normalisation, which differ only in the axes that they reduce.
#ifndef INGOT_KERNELS_NORMALIZE_HPP
#define INGOT_KERNELS_NORMALIZE_HPP

#include "ingot/kernels/loops/reduction_axes.hpp"
#include "ingot/simd/math.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class Norm {
  standard,        ///< (x - mean) / sqrt(variance + epsilon)
  root_mean_square ///< x / sqrt(mean of squares + epsilon)
};

/// The function for a normalisation that nothing follows.
struct Unscaled {
  INGOT_INLINE simd::Vec operator()(simd::Vec x) const { return x; }
};

namespace detail {

template <Norm Kind, int Reduced, class Function, class Shape, class Out, class In, class... Operands>
INGOT_NOINLINE void normalize_cursors(float epsilon, Shape shape, Out out, In in, Operands... operands) {
  const auto normalize_slices = [&](auto slices, Out to, In from, Operands... others) INGOT_INLINE_LAMBDA {
    if (slices.length() == 0) return;
    const float share = 1.0F / float(slices.length());

    // Summing distances from the first element keeps the digits that a large mean would swallow.
    simd::Vec mean = 0.0F;
    if constexpr (Kind == Norm::standard) {
      const simd::Vec origin = simd::load_strided(from.data, get<-1>(from.strides), slices.width);
      const auto distance = [&](auto x) INGOT_INLINE_LAMBDA { return x.load() - origin; };
      mean = simd::fma(slices.template fold<Sum>(distance, from), share, origin);
    }

    const auto squared = [&](auto x) INGOT_INLINE_LAMBDA { return SumOfSquares::term(x.load() - mean); };
    const simd::Vec factor = 1.0F / simd::sqrt(simd::fma(slices.template fold<Sum>(squared, from), share, epsilon));

    const auto write = [&](auto y, auto x, auto... extra)
                           INGOT_INLINE_LAMBDA { y.store(Function{}((x.load() - mean) * factor, extra.load()...)); };
    slices.visit(write, to, from, others...);
  };
  for_each_slice<Shape::rank - Reduced - 1>(shape, normalize_slices, out, in, operands...);
}

} // namespace detail

/// out = Function{}(normalised in, operands...), with statistics over the `Reduced` axes of [kept..., reduced...,
/// inner]. The operands, such as a scale and a bias, broadcast as in `map`. `out` may be `in`.
template <Norm Kind, int Reduced = 1, class Function = Unscaled, class Threads, class Out, class In, class... Operands>
INGOT_INLINE void normalize(const Threads& threads, float epsilon, Out out, In in, Operands... operands) {
  constexpr int rank = In::rank;
  const auto piece = [epsilon](auto... arguments) {
    detail::normalize_cursors<Kind, Reduced, Function>(epsilon, arguments...);
  };
  detail::share_slices<rank - Reduced - 1>(threads, in.shape, piece, detail::cursor<rank>(out),
                                           detail::cursor<rank>(in), detail::cursor<rank>(operands)...);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
