// LSTM and GRU layers with int8 inputs and weights, for microcontrollers. Gates and states are fixed-point numbers
// with 16 bits behind the point, so the results follow those of float32 to about 1e-4.
#ifndef INGOT_KERNELS_INTEGER_MICRO_RECURRENT_HPP
#define INGOT_KERNELS_INTEGER_MICRO_RECURRENT_HPP

#include "ingot/core/view.hpp"
#include "ingot/kernels/integer/micro_gates.hpp"
#include "ingot/kernels/loops/direction.hpp"

namespace ingot {
inline namespace INGOT_ABI {

struct MicroRecurrence {
  int32_t input_zero;
  GateWeights input;
  GateWeights recurrent;
  /// For four gates. A GRU's fourth is that of the candidate's recurrent product, if it resets after it.
  const int32_t* biases;
  Direction direction;
  /// For states that are written as int8.
  int32_t output_multiplier = 0;
  int32_t output_zero = 0;
};

enum class MicroCell : uint8_t { gru, gru_reset_after, lstm };

namespace detail::fixed_point {

INGOT_INLINE int32_t wrapping_sum(int32_t a, int32_t b) { return int32_t(uint32_t(a) + uint32_t(b)); }

inline constexpr int32_t largest = (1 << 30) - 1;

INGOT_NOINLINE inline void from_floats(const float* from, Index count, int32_t* to) {
  for (Index i = 0; i < count; ++i) {
    const float x = from[i] * float(one);
    to[i] = x >= float(largest) ? largest : x > -float(largest) ? int32_t(x + (x < 0 ? -0.5F : 0.5F)) : -largest;
  }
}

INGOT_NOINLINE inline void write(const int32_t* from, Index count, const MicroRecurrence& /*layer*/, float* to) {
  for (Index i = 0; i < count; ++i) to[i] = float(from[i]) * (1.0F / one);
}

INGOT_INLINE void write(const int32_t* from, Index count, const MicroRecurrence& layer, int8_t* to) {
  for (Index i = 0; i < count; ++i)
    to[i] = int8_t(simd::requantize(from[i], layer.output_multiplier, layer.output_zero));
}

/// Keeps 15 bits behind the point, or fewer if a value is not below one, as a first state may be. Gives how many fewer.
INGOT_NOINLINE inline int narrow(const int32_t* from, Index count, int16_t* to) {
  int32_t bits = 0;
  for (Index i = 0; i < count; ++i) {
    bits |= from[i] ^ from[i] >> 31;
    to[i] = int16_t(from[i] >> 1);
  }
  int dropped = 0;
  while (bits >> dropped >= one) ++dropped;
  for (Index i = 0; dropped > 0 && i < count; ++i) to[i] = int16_t(from[i] >> (1 + dropped));
  return dropped;
}

/// One sequence on its way through a layer. `Units` is a multiple of four.
template <MicroCell Cell, Index Inputs, Index Units> struct Sequence {
  int32_t sums[4 * Units];
  int32_t state[Units];
  int32_t memory[Units];
  int16_t factors[larger(round_up(Inputs, 4), Units)];

  /// Adds to the gates from `to` on the products of `factors`, which lack `dropped` bits, with `count` from `first` on.
  template <Index Depth>
  INGOT_INLINE void add_products(const GateWeights& gates, Index first, Index count, Index to, int dropped) {
    gates.add_products<Depth>(factors, dropped, first * Units, count * Units, sums + to * Units);
  }

  INGOT_INLINE void step(const MicroRecurrence& layer, const int8_t* in) {
    simd::copy_int8(at<int8_t>(sums, 0), at<int8_t>(layer.biases, 0), sizeof sums);
    widen(in, Inputs, layer.input_zero, factors);
    add_products<round_up(Inputs, 4)>(layer.input, 0, Cell == MicroCell::lstm ? 4 : 3, 0, 0);
    const int dropped = narrow(state, Units, factors);
    add_products<Units>(layer.recurrent, 0, Cell == MicroCell::lstm ? 4 : 2, 0, dropped);
    if constexpr (Cell == MicroCell::lstm) {
      update_lstm();
    } else {
      update_gru(layer, dropped);
    }
  }

  INGOT_NOINLINE void update_lstm() {
    for (Index i = 0; i < Units; ++i) {
      const int32_t taken = times(sigmoid(sums[i]), tanh(sums[3 * Units + i]));
      memory[i] = simd::saturate<31>(times(sigmoid(sums[2 * Units + i]), memory[i]) + taken);
      state[i] = times(sigmoid(sums[Units + i]), tanh(memory[i]));
    }
  }

  INGOT_NOINLINE void update_gru(const MicroRecurrence& layer, int dropped) {
    const int32_t* reset = sums + Units;
    int32_t* candidate = sums + 2 * Units;
    int32_t* recalled = sums + 3 * Units;
    if constexpr (Cell == MicroCell::gru_reset_after) {
      add_products<Units>(layer.recurrent, 2, 1, 3, dropped);
      for (Index i = 0; i < Units; ++i)
        candidate[i] = wrapping_sum(candidate[i], times(sigmoid(reset[i]), recalled[i]));
    } else {
      for (Index i = 0; i < Units; ++i) recalled[i] = times(sigmoid(reset[i]), state[i]);
      add_products<Units>(layer.recurrent, 2, 1, 2, narrow(recalled, Units, factors));
    }
    for (Index i = 0; i < Units; ++i) {
      const int32_t fresh = tanh(candidate[i]);
      state[i] = fresh + times(sigmoid(sums[i]), state[i] - fresh);
    }
  }
};

} // namespace detail::fixed_point

/// `in` is int8 [steps, batch, inputs], and `states` float or int8 [steps, batch, units], or has no steps if only the
/// last state is wanted. The others are float [batch, units], and a GRU has null for the memories. `scratch` has
/// detail::micro_recurrent_scratch_bytes, aligned to 4.
template <MicroCell Cell, class In, class States>
INGOT_NOINLINE void micro_recurrent(In in, const MicroRecurrence& layer, const float* first_state,
                                    const float* first_memory, States states, float* last_state, float* last_memory,
                                    void* scratch) {
  namespace fixed = detail::fixed_point;
  constexpr Index inputs = ExtentOf<2, In>::value, units = ExtentOf<2, States>::value;
  using Sequence = fixed::Sequence<Cell, inputs, detail::round_up(units, 4)>;
  static_assert(sizeof(Sequence) == detail::micro_recurrent_scratch_bytes(inputs, units));
  auto& sequence = *static_cast<Sequence*>(scratch);
  const Index steps = extent<0>(in);
  for (Index row = 0; row < extent<1>(in); ++row) {
    simd::fill_int8(static_cast<int8_t*>(scratch), 0, sizeof(Sequence));
    fixed::from_floats(first_state + row * units, units, sequence.state);
    if constexpr (Cell == MicroCell::lstm) fixed::from_floats(first_memory + row * units, units, sequence.memory);
    for (Index done = 0; done < steps; ++done) {
      const Index step = layer.direction == Direction::reverse ? steps - 1 - done : done;
      sequence.step(layer, in.data + step * stride<0>(in) + row * stride<1>(in));
      if constexpr (bound_of < ExtentOf < 0, States >>> 0)
        fixed::write(sequence.state, units, layer, states.data + step * stride<0>(states) + row * stride<1>(states));
    }
    fixed::write(sequence.state, units, layer, last_state + row * units);
    if constexpr (Cell == MicroCell::lstm) fixed::write(sequence.memory, units, layer, last_memory + row * units);
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
