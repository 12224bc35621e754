// How integer kernels requantise their results to int8.
#ifndef INGOT_KERNELS_INTEGER_REQUANTIZE_HPP
#define INGOT_KERNELS_INTEGER_REQUANTIZE_HPP

#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// A result is rounded, moved by the zero point, and clamped to [lowest, highest].
struct OutputQuantization {
  int32_t zero;
  int32_t lowest = -128;
  int32_t highest = 127;

  constexpr bool has_full_range() const { return lowest == -128 && highest == 127; }
  constexpr int8_t clamp(int32_t value) const {
    return int8_t(value < lowest ? lowest : value > highest ? highest : value);
  }

  INGOT_INLINE simd::Ints quantize(simd::Vec results) const {
    return simd::round_to_ints(simd::clamp(results, float(lowest - zero), float(highest - zero)), zero);
  }

  /// Quantises four vectors at once, and stores them `stride` apart. Needs simd::stores_rounded<Count>.
  template <class Stride, class Count>
  INGOT_INLINE void store_four(int8_t* to, Stride stride, simd::Vec (&results)[4], Count count) const {
    INGOT_UNROLL
    for (simd::Vec& x : results) x = simd::at_most(x, float(highest - zero));
    simd::store_rounded(to, stride, results, zero, lowest, count);
  }
};

/// One side of an Addition: (value - zero) * factor.
struct Summand {
  float factor;
  int32_t zero;
};

/// The quantised sum of two quantised numbers. Without vectors it works in fixed point, and rounds halves up.
class Addition {
public:
  /// The factors must be positive, and add up to less than 2^20.
  constexpr Addition(Summand left, Summand right, OutputQuantization result)
      : left_(left), right_(right), result_(result) {
    while (shift_ > 1 && (left.factor + right.factor) * float(int32_t(1) << shift_) > 4194304.0F) --shift_;
    left_fixed_ = fixed(left.factor);
    right_fixed_ = fixed(right.factor);
    offset_ = result.zero * (int32_t(1) << shift_) + (int32_t(1) << (shift_ - 1)) - left.zero * left_fixed_ -
              right.zero * right_fixed_;
  }

  INGOT_INLINE int8_t of_one(int32_t left, int32_t right) const {
    return result_.clamp((left * left_fixed_ + right * right_fixed_ + offset_) >> shift_);
  }

  /// The sum in steps of the result, before it is rounded.
  INGOT_INLINE simd::Vec unrounded(simd::Ints left, simd::Ints right) const {
    return simd::fma(simd::to_floats(left - simd::Ints(left_.zero)), left_.factor,
                     simd::to_floats(right - simd::Ints(right_.zero)) * right_.factor);
  }

  INGOT_INLINE simd::Ints of(simd::Ints left, simd::Ints right) const {
#if INGOT_LANES > 1
    return result_.quantize(unrounded(left, right));
#else
    return of_one(left, right);
#endif
  }

  constexpr const OutputQuantization& result() const { return result_; }

private:
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): factors are positive, and lround is not constexpr
  constexpr int32_t fixed(float factor) const { return int32_t(factor * float(int32_t(1) << shift_) + 0.5F); }

  Summand left_;
  Summand right_;
  OutputQuantization result_;
  int shift_ = 22;
  int32_t left_fixed_ = 0;
  int32_t right_fixed_ = 0;
  int32_t offset_ = 0;
};

/// A layer's requantised results become the left side of `addition`, and `others` the right. A stride of 0 repeats one
/// row of them.
struct Residual {
  OutputQuantization quantization;
  const Addition& addition;
  const int8_t* others;
  Index row_stride;
};

namespace detail {

/// Calls body(count) with simd::Whole where there are enough elements.
template <class Body> INGOT_INLINE void with_lanes(Index available, Body body) {
  if (simd::lanes == 1 || available >= simd::lanes) {
    body(simd::Whole{});
  } else {
    body(available);
  }
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
