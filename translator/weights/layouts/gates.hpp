// The weights of a recurrent layer as GateWeights, for the kernels for microcontrollers.
#pragma once

#include "ingot/kernels/integer/micro_layout.hpp"
#include "ops/integer/integer_conv.hpp"

namespace ingot::translator {

constexpr double fixed_one = 1 << detail::fixed_point::fraction_bits;
/// What the kernel multiplies for one step of the input, and for a state of one.
constexpr double widened_input = 1 << detail::fixed_point::input_shift;
constexpr double narrowed_state = fixed_one / 2;

/// Where a row lies once each gate has a multiple of four.
inline int64_t padded_row(int64_t row, int64_t units) { return row / units * detail::round_up(units, 4) + row % units; }

struct PackedGates {
  Tensor weights;
  Tensor multipliers;
  int32_t factor = 1;
  /// The most that the products and the biases add to a gate.
  double reach = 0;
};

/// The kernel multiplies values up to `largest`, each times `unit`. Gives nothing if a sum could overflow.
std::optional<PackedGates> pack_gates(const IntegerFilters& filters, int64_t units, double unit, double largest);

/// [depth, rows], in what each adds to a gate for a value of one.
Tensor unpack_gates(const Tensor& weights, const Tensor& multipliers, double factor, const Ints& sizes, int64_t units);

/// What turns a state into steps of this size, if the kernels can.
std::optional<int32_t> state_multiplier(float step);

} // namespace ingot::translator
