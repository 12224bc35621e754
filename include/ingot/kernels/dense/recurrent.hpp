// One direction of an RNN, GRU or LSTM layer.
//
// What the inputs contribute to the gates does not depend on the state, so the caller computes it for all steps in one
// matrix product, biases included. Only the product with the state is left in the time loop.
#ifndef INGOT_KERNELS_DENSE_RECURRENT_HPP
#define INGOT_KERNELS_DENSE_RECURRENT_HPP

#include "ingot/core/status.hpp"
#include "ingot/kernels/loops/direction.hpp"
#include "ingot/kernels/matmul.hpp"
#include "ingot/simd/math.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Stands in for the [batch] view of lengths where every sequence has all steps.
struct FullLength {};
/// Stands in for an LSTM's [3, hidden] view of peephole weights.
struct NoPeepholes {};

/// What all kinds of cell work on. The last axis of each view has stride 1.
template <class Projected, class Outputs, class Lengths> struct Recurrence {
  Direction direction;
  Projected projected; ///< [steps, batch, gates * hidden]
  Outputs outputs;     ///< [steps, batch, hidden]; zero beyond a sequence's length.
  const float* first;  ///< The state before the first step, [batch, hidden].
  float* last;         ///< The state after the last. It may be `first`.
  float* scratch;      ///< batch * (gates + 1) * hidden floats.
  Lengths lengths;
};

template <class Projected, class Outputs, class Lengths = FullLength>
INGOT_INLINE Recurrence<Projected, Outputs, Lengths> recurrence(Direction direction, Projected projected,
                                                                Outputs outputs, const float* first, float* last,
                                                                float* scratch, Lengths lengths = {}) {
  return {direction, projected, outputs, first, last, scratch, lengths};
}

namespace detail {

/// A state that decays would reach the denormals, which are many times slower on some processors.
INGOT_INLINE simd::Vec flush_tiny(simd::Vec x) { return select(abs(x) < 1e-30F, 0.0F, x); }

/// `count` neighbouring hidden units of one sequence at one step.
template <class Hidden, class Count> struct Units {
  Index row;
  Index column;
  Hidden hidden;
  Count count;
  const float* inputs; ///< The sequence's row of `projected`.

  INGOT_INLINE simd::Vec read(const float* from) const { return simd::load(from + column, count); }
  INGOT_INLINE simd::Vec input(Index gate) const { return read(inputs + gate * hidden); }
  /// From a dense [batch, gates, hidden] array.
  INGOT_INLINE simd::Vec of(const float* array, Index gate = 0, Index gates = 1) const {
    return read(array + (row * gates + gate) * hidden);
  }
  INGOT_INLINE void write(float* array, simd::Vec x) const { simd::store(array + row * hidden + column, x, count); }
};

template <class R, class Body> INGOT_INLINE void for_each_unit(const R& layer, Index step, Index row, Body body) {
  const auto hidden = extent<2>(layer.outputs);
  const float* inputs = layer.projected.data + step * stride<0>(layer.projected) + row * stride<1>(layer.projected);
  simd::for_each_vector(hidden, [&](Index column, auto count) INGOT_INLINE_LAMBDA {
    body(Units<RemoveConst<decltype(hidden)>, decltype(count)>{row, column, hidden, count, inputs});
  });
}

/// Every step uses the same weights, so those that fit the second cache are in it already.
struct RecurrenceTuning : MatmulTuning {
  static constexpr Index least_prefetched_weights = 131072;
};

/// Inside the time loop, the constants of the activations would take the registers that a large tile needs.
template <class Threads, class State, class Weights, class Bias, class Sums>
INGOT_NOINLINE void multiply_apart(const Threads& threads, State state, Weights weights, Bias bias, Sums sums,
                                   Direction order) {
  multiply<RecurrenceTuning>(threads, state, weights, bias, sums, NoEpilogue{}, NoPrefetch{}, order);
}

/// sums [batch, Gates * hidden] = state * weights + bias
template <Index Gates, class Threads, class R, class Weights, class Bias = NoBias>
INGOT_INLINE void multiply_state(const Threads& threads, const R& layer, Index step, const float* state,
                                 Weights weights, float* sums, Bias bias = {}) {
  const auto batch = extent<1>(layer.outputs);
  const auto hidden = extent<2>(layer.outputs);
  const auto left = view(state, dims(batch, hidden));
  const auto out = view(sums, dims(batch, Fixed<Gates>{} * hidden));
  if constexpr (simd::lanes > 1 && bound_of<ExtentOf<2, decltype(R::outputs)>> >= 48) {
    // Weights that overflow a cache are read to and fro, so that each step starts with those that are still in it.
    const bool turns_back = is_same<Threads, Serial> && step % 2 == 1;
    multiply_apart(threads, left, weights, bias, out, turns_back ? Direction::reverse : Direction::forward);
  } else {
    multiply(threads, left, weights, bias, out, NoEpilogue{});
  }
}

template <class R> INGOT_INLINE void copy_state(const R& layer, float* to, const float* from) {
  const Index count = extent<1>(layer.outputs) * extent<2>(layer.outputs);
  if (to != from && count > 0) memcpy(to, from, size_t(count) * sizeof(float));
}

/// The time loop. At each step, prepare(step, state) does the products, and update(units, state) gives the new state.
template <class R, class Prepare, class Update>
INGOT_INLINE Status recur(const R& layer, Prepare prepare, Update update) {
  constexpr bool ragged = !is_same<decltype(layer.lengths), FullLength>;
  const Index steps = extent<0>(layer.outputs);
  const Index batch = extent<1>(layer.outputs);
  if constexpr (ragged) {
    for (Index row = 0; row < batch; ++row) {
      if (layer.lengths.data[row] < 0 || layer.lengths.data[row] > steps) return Status::invalid_value;
    }
  }
  if (ragged || steps == 0) copy_state(layer, layer.last, layer.first);

  const float* state = layer.first;
  for (Index done = 0; done < steps; ++done, state = layer.last) {
    const Index step = layer.direction == Direction::forward ? done : steps - 1 - done;
    prepare(step, state);
    for (Index row = 0; row < batch; ++row) {
      float* outputs = layer.outputs.data + step * stride<0>(layer.outputs) + row * stride<1>(layer.outputs);
      if constexpr (ragged) {
        if (step >= layer.lengths.data[row]) {
          memset(outputs, 0, size_t(extent<2>(layer.outputs)) * sizeof(float));
          continue;
        }
      }
      for_each_unit(layer, step, row, [&](auto units) INGOT_INLINE_LAMBDA {
        const simd::Vec next = flush_tiny(update(units, state));
        units.write(layer.last, next);
        simd::store(outputs + units.column, next, units.count);
      });
    }
  }
  return Status::ok;
}

} // namespace detail

// The activations are elementwise functions as `map` takes them, and weights are right operands as `matmul` takes them.
// A length outside [0, steps] gives Status::invalid_value.

/// `weights` is [hidden, hidden].
template <class Activation, class Threads, class R, class Weights>
INGOT_NOINLINE Status rnn(const Threads& threads, R layer, Weights weights) {
  return detail::recur(
      layer,
      [&](Index step, const float* state)
          INGOT_INLINE_LAMBDA { detail::multiply_state<1>(threads, layer, step, state, weights, layer.scratch); },
      [&](auto units, const float*)
          INGOT_INLINE_LAMBDA { return Activation{}(units.input(0) + units.of(layer.scratch)); });
}

/// A GRU that resets the state before multiplying it. The gates are update, reset, candidate; `gate_weights`
/// [hidden, 2 * hidden] serves the first two, and `candidate_weights` [hidden, hidden] the third.
template <class Gate, class Candidate, class Threads, class R, class GateWeights, class CandidateWeights>
INGOT_NOINLINE Status gru(const Threads& threads, R layer, GateWeights gate_weights,
                          CandidateWeights candidate_weights) {
  const Index size = extent<1>(layer.outputs) * extent<2>(layer.outputs);
  float* gates = layer.scratch;
  float* reset_state = gates + 2 * size;
  float* candidates = reset_state + size;

  const auto prepare = [&](Index step, const float* state) INGOT_INLINE_LAMBDA {
    detail::multiply_state<2>(threads, layer, step, state, gate_weights, gates);
    for (Index row = 0; row < extent<1>(layer.outputs); ++row) {
      detail::for_each_unit(layer, step, row, [&](auto units) INGOT_INLINE_LAMBDA {
        units.write(reset_state, Gate{}(units.input(1) + units.of(gates, 1, 2)) * units.of(state));
      });
    }
    detail::multiply_state<1>(threads, layer, step, reset_state, candidate_weights, candidates);
  };
  return detail::recur(layer, prepare, [&](auto units, const float* state) INGOT_INLINE_LAMBDA {
    const simd::Vec keep = Gate{}(units.input(0) + units.of(gates, 0, 2));
    return fma(1.0F - keep, Candidate{}(units.input(2) + units.of(candidates)), keep * units.of(state));
  });
}

/// A GRU that resets after multiplying, as PyTorch's does. `weights` is [hidden, 3 * hidden], and `bias` [3 * hidden]
/// is added to the product before the reset.
template <class Gate, class Candidate, class Threads, class R, class Weights, class Bias>
INGOT_NOINLINE Status gru_reset_after(const Threads& threads, R layer, Weights weights, Bias bias) {
  float* sums = layer.scratch;
  const auto prepare = [&](Index step, const float* state) INGOT_INLINE_LAMBDA {
    detail::multiply_state<3>(threads, layer, step, state, weights, sums, bias);
  };
  return detail::recur(layer, prepare, [&](auto units, const float* state) INGOT_INLINE_LAMBDA {
    const simd::Vec reset = Gate{}(units.input(1) + units.of(sums, 1, 3));
    const simd::Vec keep = Gate{}(units.input(0) + units.of(sums, 0, 3));
    return fma(1.0F - keep, Candidate{}(fma(reset, units.of(sums, 2, 3), units.input(2))), keep * units.of(state));
  });
}

/// Whether an LSTM has a forget gate of its own, or forgets as much as it takes in.
enum class Forget { gated, coupled };

/// The gates are input, output, forget, candidate; `weights` is [hidden, 4 * hidden], and the peepholes serve the first
/// three. The cell's memory goes from `first_cell` to `last_cell`, both [batch, hidden], which may be the same.
template <class Gate, class Candidate, class Output, Forget Forgetting = Forget::gated, class Threads, class R,
          class Weights, class Peepholes = NoPeepholes>
INGOT_NOINLINE Status lstm(const Threads& threads, R layer, Weights weights, const float* first_cell, float* last_cell,
                           [[maybe_unused]] Peepholes peepholes = {}) {
  detail::copy_state(layer, last_cell, first_cell);
  const auto prepare = [&](Index step, const float* state) INGOT_INLINE_LAMBDA {
    detail::multiply_state<4>(threads, layer, step, state, weights, layer.scratch);
  };
  return detail::recur(layer, prepare, [&](auto units, const float*) INGOT_INLINE_LAMBDA {
    const auto sum = [&](Index index)
                         INGOT_INLINE_LAMBDA { return units.input(index) + units.of(layer.scratch, index, 4); };
    const auto gate = [&](Index index, [[maybe_unused]] simd::Vec seen) INGOT_INLINE_LAMBDA {
      if constexpr (detail::is_same<Peepholes, NoPeepholes>) {
        return Gate{}(sum(index));
      } else {
        return Gate{}(fma(units.read(peepholes.data + index * units.hidden), seen, sum(index)));
      }
    };
    const simd::Vec before = units.of(last_cell);
    const simd::Vec take = gate(0, before);
    const simd::Vec keep = Forgetting == Forget::coupled ? 1.0F - take : gate(2, before);
    const simd::Vec cell = fma(take, Candidate{}(sum(3)), keep * before);
    units.write(last_cell, detail::flush_tiny(cell));
    return gate(1, cell) * Output{}(cell);
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
