#include "weights/layouts/gates.hpp"

#include <cmath>

namespace ingot::translator {

std::optional<PackedGates> pack_gates(const IntegerFilters& filters, int64_t units, double unit, double largest) {
  // Each doubling takes a bit from behind the point.
  constexpr int32_t largest_factor = 1 << 8;
  const int64_t rows = padded_row(filters.outputs(), units);
  const int64_t depth = detail::round_up(filters.depth(), 4);
  const auto multiplier = [&](int64_t row) { return filters.scales[row] / unit * fixed_one * detail::multiplier_unit; };
  PackedGates packed{Tensor(DType::i8, {rows * depth}), Tensor(DType::i32, {rows})};
  for (int64_t row = 0; row < filters.outputs(); ++row) {
    double magnitude = 0;
    for (int64_t k = 0; k < filters.depth(); ++k) {
      const int64_t weight = filters.filter(row)[k];
      if (weight < INT8_MIN || weight > INT8_MAX) return std::nullopt;
      packed.weights.set_integer(detail::quad_position(padded_row(row, units), k, depth), weight);
      magnitude += static_cast<double>(std::abs(weight)) * largest;
    }
    const double reach = magnitude * std::abs(filters.scales[row]) + std::abs(filters.biases[row]);
    if (magnitude * unit > INT32_MAX || !std::isfinite(reach)) return std::nullopt;
    packed.reach = std::max(packed.reach, reach);
    while (std::abs(multiplier(row)) / packed.factor > INT32_MAX) {
      packed.factor *= 2;
      if (packed.factor > largest_factor) return std::nullopt;
    }
  }
  for (int64_t row = 0; row < filters.outputs(); ++row)
    packed.multipliers.set_integer(padded_row(row, units), std::llround(multiplier(row) / packed.factor));
  return packed;
}

Tensor unpack_gates(const Tensor& weights, const Tensor& multipliers, double factor, const Ints& sizes, int64_t units) {
  Tensor matrix(DType::f32, sizes);
  for (int64_t i = 0; i < matrix.count(); ++i) {
    const int64_t row = padded_row(i % sizes[1], units);
    const double weight = weights.real(detail::quad_position(row, i / sizes[1], detail::round_up(sizes[0], 4)));
    matrix.set_real(i, weight * multipliers.real(row) * factor / detail::multiplier_unit / fixed_one);
  }
  return matrix;
}

std::optional<int32_t> state_multiplier(float step) {
  const double multiplier = std::round(detail::multiplier_unit / fixed_one / step);
  // A smaller one has too few digits.
  constexpr double least = 1 << 16;
  return multiplier >= least && multiplier <= INT32_MAX ? std::optional(static_cast<int32_t>(multiplier))
                                                        : std::nullopt;
}

} // namespace ingot::translator
