// Sums and products of two int8 tensors, element by element.
//
// The operands broadcast as in `map`. Along the last axis, `out` has stride 1, and so has an operand unless its extent
// there is Fixed<1>. `out` may be an operand.
#ifndef INGOT_KERNELS_INTEGER_ELEMENTWISE_HPP
#define INGOT_KERNELS_INTEGER_ELEMENTWISE_HPP

#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/loops/cursor.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The quantised product of two quantised numbers: (left - its zero) * (right - its zero) * factor. Without vectors it
/// works in fixed point, and rounds halves up.
class Multiplication {
public:
  /// The factor must be positive, and below 2^12.
  constexpr Multiplication(int32_t left_zero, int32_t right_zero, float factor, OutputQuantization result)
      : left_zero_(left_zero), right_zero_(right_zero), factor_(factor), result_(result) {
    while (shift_ > 1 && factor * float(int32_t(1) << shift_) >= 8192.0F) --shift_;
    fixed_ = int32_t(factor * float(int32_t(1) << shift_) * 262144.0F);
  }

  INGOT_INLINE simd::Ints of(simd::Ints left, simd::Ints right) const {
#if INGOT_LANES > 1
    // The right operand is the one that repeats, so its half of the work may leave the loop.
    return result_.quantize(simd::to_floats(left - simd::Ints(left_zero_)) *
                            (simd::to_floats(right - simd::Ints(right_zero_)) * factor_));
#else
    const int32_t product = (left - left_zero_) * (right - right_zero_) * 16384;
    const auto scaled = int32_t(int64_t(product) * fixed_ >> 32);
    return result_.clamp(((scaled + (int32_t(1) << (shift_ - 1))) >> shift_) + result_.zero);
#endif
  }

private:
  int32_t left_zero_;
  int32_t right_zero_;
  [[maybe_unused]] float factor_;
  OutputQuantization result_;
  int shift_ = 30;
  [[maybe_unused]] int32_t fixed_ = 0; ///< The factor times 2^(18 + shift).
};

namespace detail {

template <class C, class Count> INGOT_INLINE simd::Ints load_or_repeat(C row, Index column, Count count) {
  if constexpr (is_fixed_at<typename C::ColumnStride, 0>) {
    return simd::Ints(int32_t{*row.data});
  } else {
    return simd::load_int8(row.data + column, count);
  }
}

/// The operation is a copy, since stores of bytes could change the original for all the compiler knows.
template <class Left, class Right, class Out, class Operation>
INGOT_INLINE void combine_int8(Left left, Right right, Out out, const Operation operation) {
  constexpr int rank = Out::rank < 2 ? 2 : Out::rank;
  const auto shape = padded_shape(out, IndicesBelow<rank>{});
  const auto combine_row = [&](auto a, auto b, auto to) INGOT_INLINE_LAMBDA {
    simd::for_each_vector(get<-1>(shape), [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      simd::store_int8(to.data + i, operation.of(load_or_repeat(a, i, count), load_or_repeat(b, i, count)), count);
    });
  };
  for_each_position<0, rank - 1>(shape, combine_row, cursor<rank>(left), cursor<rank>(right), cursor<rank>(out));
}

} // namespace detail

template <class Left, class Right, class Out>
INGOT_NOINLINE void integer_add(Left left, Right right, Out out, const Addition& addition) {
  detail::combine_int8(left, right, out, addition);
}

template <class Left, class Right, class Out>
INGOT_NOINLINE void integer_multiply(Left left, Right right, Out out, const Multiplication& multiplication) {
  detail::combine_int8(left, right, out, multiplication);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
