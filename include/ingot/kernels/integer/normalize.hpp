// Layer and RMS normalisation of int8 values.
#ifndef INGOT_KERNELS_INTEGER_NORMALIZE_HPP
#define INGOT_KERNELS_INTEGER_NORMALIZE_HPP

#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/normalize.hpp"
#include "ingot/simd/bytes.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Normalises each row of [rows, columns], which has at most 32,768 adjacent columns, from its exact moments. `epsilon`
/// counts squared steps of the input, and the gain and the bias of each column steps of the result. `out` may be `in`.
template <Norm Kind, class In, class Out>
INGOT_NOINLINE void integer_normalize(In in, int32_t zero, float epsilon, const float* gains, const float* biases,
                                      Out out, OutputQuantization quantization) {
  const auto columns = extent<1>(out);
  const float share = 1.0F / float(Index(columns));
  for (Index row = 0; row < extent<0>(out); ++row) {
    const int8_t* from = in.data + row * stride<0>(in);
    int8_t* to = out.data + row * stride<0>(out);
    simd::Ints sums(0);
    simd::Ints squares(0);
    for (Index i = 0; i < columns; i += 2 * simd::lanes) {
      const simd::Ints values = simd::load_halves(from + i, zero, columns - i);
      if constexpr (Kind == Norm::standard) sums = simd::add_halves_dot(sums, values, simd::Ints(0x00010001));
      squares = simd::add_halves_dot(squares, values, values);
    }
    const int32_t sum = simd::sum_lanes(sums);
    const int64_t spread = int64_t{simd::sum_lanes(squares)} * Index(columns) - int64_t{sum} * sum;
    const simd::Vec factor = 1.0F / simd::sqrt(float(spread) * share * share + epsilon);

    // The whole part of the mean is taken off exactly, since a row may vary by far less than one step.
    const int32_t whole = sum / int32_t(Index(columns));
    const simd::Ints origin(zero + whole);
    const simd::Vec shift = factor * (float(whole * int32_t(Index(columns)) - sum) * share);
    simd::for_each_vector(columns, [&](Index i, auto count) INGOT_INLINE_LAMBDA {
      const simd::Vec normal = simd::fma(simd::to_floats(simd::load_int8(from + i, count) - origin), factor, shift);
      const simd::Vec result = simd::fma(normal, simd::load(gains + i, count), simd::load(biases + i, count));
      simd::store_int8(to + i, quantization.quantize(result), count);
    });
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
