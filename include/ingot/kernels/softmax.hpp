// Softmax and its logarithm.
#ifndef INGOT_KERNELS_SOFTMAX_HPP
#define INGOT_KERNELS_SOFTMAX_HPP

#include "ingot/kernels/loops/reduction_axes.hpp"
#include "ingot/simd/math.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// A maximum that may lose a NaN. In a softmax the NaN still reaches every result, through the sum.
struct Peak : Maximum {
  INGOT_INLINE static simd::Vec combine(simd::Vec a, simd::Vec b) { return simd::at_least(a, b); }
};

template <class L, class In> INGOT_INLINE simd::Vec peak_of(const L& slices, In from) {
  return slices.template fold<Peak>([](auto x) INGOT_INLINE_LAMBDA { return x.load(); }, from);
}

/// Stores e^(x - peak) along the slices, and gives the reciprocal of their sum.
template <class L, class Out, class In>
INGOT_INLINE simd::Vec store_weights(const L& slices, Out to, In from, simd::Vec peak) {
  const auto store_weight = [&](auto y, auto x) INGOT_INLINE_LAMBDA {
    const simd::Vec weight = simd::exp_weight(x.load() - peak);
    y.store(weight);
    return weight;
  };
  return 1.0F / slices.template fold<Sum>(store_weight, to, from);
}

/// The logarithm of the sum of e^(x - peak). The peak's own 1 stays out of the sum, where it would round small weights
/// away, and with them the loss of a confident prediction.
template <class L, class In> INGOT_INLINE simd::Vec log_of_total(const L& slices, In from, simd::Vec peak) {
  const auto lesser_weight = [&](auto x) INGOT_INLINE_LAMBDA {
    const simd::Vec shifted = x.load() - peak;
    return simd::select(shifted == 0.0F, 0.0F, simd::exp_weight(shifted));
  };
  const auto is_peak = [&](auto x) INGOT_INLINE_LAMBDA { return simd::to_number(x.load() == peak); };
  const simd::Vec ties = slices.template fold<Sum>(is_peak, from) - 1.0F;
  const simd::Vec rest = slices.template fold<Sum>(lesser_weight, from) + ties;
  const simd::Vec total = rest + 1.0F;
  return simd::log(total) + (rest - (total - 1.0F)) / total;
}

enum class SoftmaxResult { probabilities, logarithms };

template <SoftmaxResult Result, class Shape, class Out, class In>
INGOT_INLINE void softmax_cursors(Shape shape, Out out, In in) {
  const auto softmax_slices = [](auto slices, Out to, In from) INGOT_INLINE_LAMBDA {
    const simd::Vec peak = peak_of(slices, from);
    [[maybe_unused]] const auto weight = [&](auto x) INGOT_INLINE_LAMBDA { return simd::exp_weight(x.load() - peak); };

    if constexpr (Result == SoftmaxResult::logarithms) {
      const simd::Vec log_total = log_of_total(slices, from, peak);
      slices.visit([&](auto y, auto x) INGOT_INLINE_LAMBDA { y.store(x.load() - peak - log_total); }, to, from);
    } else if constexpr (simd::lanes > 1 &&
                         bound_of<decltype(slices.length())> <= (decltype(slices)::one_per_lane ? 4 : simd::lanes)) {
      // So few weights are cheaper to keep or to compute again than to store and load.
      const simd::Vec total = slices.template fold<Sum>(weight, from);
      slices.visit([&](auto y, auto x) INGOT_INLINE_LAMBDA { y.store(weight(x) / total); }, to, from);
    } else {
      const simd::Vec share = store_weights(slices, to, from, peak);
      slices.visit([&](auto y) INGOT_INLINE_LAMBDA { y.store(y.load() * share); }, to);
    }
  };
  for_each_slice<Shape::rank - 2>(shape, softmax_slices, out, in);
}

template <SoftmaxResult Result, class... Arguments> INGOT_NOINLINE void softmax_out_of_line(Arguments... arguments) {
  softmax_cursors<Result>(arguments...);
}

template <SoftmaxResult Result, class Threads, class Out, class In>
INGOT_INLINE void softmax([[maybe_unused]] const Threads& threads, Out out, In in) {
  if constexpr (is_same<Threads, OutOfLine>) {
    softmax_out_of_line<Result>(in.shape, cursor<In::rank>(out), cursor<In::rank>(in));
  } else if constexpr (simd::lanes > 1 && bound_of<decltype(element_count(in))> <= simd::lanes) {
    softmax_cursors<Result>(in.shape, cursor<In::rank>(out), cursor<In::rank>(in));
  } else {
    const auto piece = [](auto... arguments) { softmax_out_of_line<Result>(arguments...); };
    share_slices<In::rank - 2>(threads, in.shape, piece, cursor<In::rank>(out), cursor<In::rank>(in));
  }
}

} // namespace detail

/// Softmax of floats along the last axis but one: the views are [kept..., axis, inner]. `out` may be `in`. A slice with
/// a NaN or +infinity, or with nothing but -infinity, becomes NaN.
template <class Threads, class Out, class In> INGOT_INLINE void softmax(const Threads& threads, Out out, In in) {
  detail::softmax<detail::SoftmaxResult::probabilities>(threads, out, in);
}

template <class Threads, class Out, class In> INGOT_INLINE void log_softmax(const Threads& threads, Out out, In in) {
  detail::softmax<detail::SoftmaxResult::logarithms>(threads, out, in);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
