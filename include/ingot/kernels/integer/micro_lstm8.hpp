// TFLite's integer LSTM, for microcontrollers: each step rounds the state to int8 and the memory to int16.
#ifndef INGOT_KERNELS_INTEGER_MICRO_LSTM8_HPP
#define INGOT_KERNELS_INTEGER_MICRO_LSTM8_HPP

#include "ingot/core/view.hpp"
#include "ingot/kernels/integer/micro_gates.hpp"

namespace ingot {
inline namespace INGOT_ABI {

struct Lstm8 {
  int32_t input_zero;
  /// The gates are input, forget, candidate and output.
  GateWeights input;
  GateWeights recurrent;
  const int32_t* biases;
  int32_t state_multiplier;
  int32_t state_zero;
  /// A step of the memory is 2^memory_shift in fixed point, and its magnitude is cut to `memory_limit` steps.
  int memory_shift;
  int32_t memory_limit;
};

namespace detail::fixed_point {

/// Each product, and the sum of both, is cut to the range from -8 to 8.
INGOT_INLINE int32_t gate_sum(int32_t projected, int32_t recalled) {
  constexpr int bits = fraction_bits + 4;
  return simd::saturate<bits>(simd::saturate<bits>(projected) + simd::saturate<bits>(recalled));
}

INGOT_NOINLINE inline void update_lstm8(const Lstm8& layer, const int32_t* projected, const int32_t* recalled,
                                        Index units, int8_t* state, int16_t* memory) {
  const Index stride = round_up(units, 4);
  const int32_t step = 1 << layer.memory_shift, limit = layer.memory_limit;
  for (Index i = 0; i < units; ++i) {
    const auto gate = [&](Index which) INGOT_INLINE_LAMBDA {
      return gate_sum(projected[which * stride + i], recalled[which * stride + i]);
    };
    const int32_t exact = times(sigmoid(gate(1)), memory[i] * step) + times(sigmoid(gate(0)), tanh(gate(2)));
    const int32_t rounded = (exact + step / 2) >> layer.memory_shift;
    memory[i] = int16_t(simd::saturate<16>(rounded < -limit ? -limit : rounded > limit ? limit : rounded));
    const int32_t shown = times(sigmoid(gate(3)), tanh(memory[i] * step));
    state[i] = int8_t(simd::requantize(shown, layer.state_multiplier, layer.state_zero));
  }
}

} // namespace detail::fixed_point

/// `in` is [steps, batch, inputs] and `states` [steps, batch, units], and the others are [batch, units]. `scratch` has
/// detail::micro_lstm8_scratch_bytes, aligned to 4.
template <class In, class States>
INGOT_NOINLINE void micro_lstm8(In in, const Lstm8& layer, const int8_t* first_state, const int16_t* first_memory,
                                int8_t* state, int16_t* memory, States states, void* scratch) {
  namespace fixed = detail::fixed_point;
  constexpr Index inputs = ExtentOf<2, In>::value, units = ExtentOf<2, States>::value;
  constexpr Index depth = detail::round_up(inputs, 4), rows = 4 * detail::round_up(units, 4);
  struct Sums {
    int32_t projected[rows];
    int32_t recalled[rows];
    int16_t factors[detail::larger(depth, rows / 4)];
  };
  static_assert(sizeof(Sums) == detail::micro_lstm8_scratch_bytes(inputs, units));
  auto& [projected, recalled, factors] = *static_cast<Sums*>(scratch);
  memset(factors, 0, sizeof factors);
  memmove(state, first_state, size_t(extent<1>(in) * units));
  memmove(memory, first_memory, size_t(extent<1>(in) * units) * sizeof(int16_t));
  for (Index row = 0; row < extent<1>(in); ++row, state += units, memory += units) {
    for (Index step = 0; step < extent<0>(in); ++step) {
      simd::copy_int8(at<int8_t>(projected, 0), at<int8_t>(layer.biases, 0), sizeof projected);
      simd::fill_int8(at<int8_t>(recalled, 0), 0, sizeof recalled);
      fixed::widen(in.data + step * stride<0>(in) + row * stride<1>(in), inputs, layer.input_zero, factors);
      layer.input.add_products<depth>(factors, 0, 0, rows, projected);
      fixed::widen(state, units, layer.state_zero, factors);
      layer.recurrent.add_products<rows / 4>(factors, 0, 0, rows, recalled);
      fixed::update_lstm8(layer, projected, recalled, units, state, memory);
      simd::copy_int8(states.data + step * stride<0>(states) + row * stride<1>(states), state, units);
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
