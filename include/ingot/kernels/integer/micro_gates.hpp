// The gates of recurrent layers for microcontrollers, as fixed-point numbers with 16 bits behind the point.
#ifndef INGOT_KERNELS_INTEGER_MICRO_GATES_HPP
#define INGOT_KERNELS_INTEGER_MICRO_GATES_HPP

#include "ingot/kernels/integer/micro_layout.hpp"
#include "ingot/simd/micro.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Row r adds (its sum of products * multipliers[r] / 2^32) * factor to its gate.
struct GateWeights {
  const int8_t* weights; ///< As detail::quad_position() says. Each gate has a multiple of four rows.
  const int32_t* multipliers;
  int32_t factor;

  /// Adds to `sums` the products of `rows` rows from `first` on with `x`, which is to count 2^`doublings` times.
  template <Index Depth>
  INGOT_INLINE void add_products(const int16_t* x, int doublings, Index first, Index rows, int32_t* sums) const {
    simd::add_quad_products<Depth>(
        {x, multipliers + first, sums, uint32_t(factor) << doublings, sums + rows, weights + first * Depth});
  }
};

namespace detail::fixed_point {

inline constexpr int32_t one = 1 << fraction_bits;

/// sigmoid(-x) for x from 0 to 16.
struct SigmoidTable {
  static constexpr int index_bits = 9, step_bits = fraction_bits + 4 - index_bits;
  uint16_t values[(1 << index_bits) + 1] = {};

  constexpr SigmoidTable() {
    constexpr double growth = 1.0317434074991028; // exp(1 / 32)
    double power = 1;
    for (uint16_t& value : values) {
      value = uint16_t((int32_t(2 * one / (1 + power)) + 1) / 2);
      power *= growth;
    }
  }
};
inline constexpr SigmoidTable sigmoid_table;

/// sigmoid(x * 2^Doublings)
template <int Doublings = 0> INGOT_INLINE int32_t sigmoid(int32_t x) {
  constexpr int bits = SigmoidTable::step_bits - Doublings;
  const int32_t sign = x >> 31;
  const int32_t size = simd::saturate<SigmoidTable::index_bits + bits + 1>(x ^ sign);
  const uint16_t* entry = sigmoid_table.values + (size >> bits);
  const int32_t tail = entry[0] - ((entry[0] - entry[1]) * (size & ((1 << bits) - 1)) >> bits);
  return sign != 0 ? tail : one - tail;
}

INGOT_INLINE int32_t tanh(int32_t x) { return 2 * sigmoid<1>(x) - one; }
INGOT_INLINE int32_t times(int32_t a, int32_t b) { return int32_t((int64_t(a) * b + one / 2) >> fraction_bits); }

INGOT_INLINE void widen(const int8_t* from, Index count, int32_t zero, int16_t* to) {
  for (Index i = 0; i < count; ++i) to[i] = int16_t((from[i] - zero) * (1 << input_shift));
}

} // namespace detail::fixed_point

} // namespace INGOT_ABI
} // namespace ingot

#endif
