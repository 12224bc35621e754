#include "lower/layers/integer_recurrent.hpp"

#include <cmath>

#include "ingot/kernels/integer/micro_layout.hpp"

namespace ingot::translator {
namespace {

constexpr double fixed_one = 1 << detail::fixed_point::fraction_bits;
/// What the kernel multiplies for one step of the input, and for a state of one.
constexpr double widened_input = 1 << detail::fixed_point::input_shift;
constexpr double narrowed_state = fixed_one / 2;

/// Where a row lies once each gate has a multiple of four.
int64_t padded_row(int64_t row, int64_t units) { return row / units * detail::round_up(units, 4) + row % units; }

struct PackedGates {
  Tensor weights;
  Tensor multipliers;
  int32_t factor = 1;
  /// The most that the products and the biases add to a gate.
  double reach = 0;
};

/// The kernel multiplies values up to `largest`, each times `unit`.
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
      if ((packed.factor *= 2) > largest_factor) return std::nullopt;
    }
  }
  for (int64_t row = 0; row < filters.outputs(); ++row)
    packed.multipliers.set_integer(padded_row(row, units), std::llround(multiplier(row) / packed.factor));
  return packed;
}

/// [depth, rows], in what each adds to a gate for a value of one.
Tensor unpack_gates(const Tensor& weights, const Tensor& multipliers, double factor, const Ints& sizes, int64_t units) {
  Tensor matrix(DType::f32, sizes);
  for (int64_t i = 0; i < matrix.count(); ++i) {
    const int64_t row = padded_row(i % sizes[1], units);
    const double weight = weights.real(detail::quad_position(row, i / sizes[1], detail::round_up(sizes[0], 4)));
    matrix.set_real(i, weight * multipliers.real(row) * factor / detail::multiplier_unit / fixed_one);
  }
  return matrix;
}

} // namespace

std::string IntegerRecurrent::attributes() const {
  return text("{} {} from zero {} factors {} {}{}{}", float_layer.name(), float_layer.reverse ? "reverse" : "forward",
              input_zero, input_factor, recurrent_factor, keeps_steps ? "" : " last",
              result ? text(" to {} {}", result->scale, result->zero) : "");
}

std::vector<Type> IntegerRecurrent::infer(const std::vector<Type>& inputs) const {
  std::vector<Type> types = float_layer.infer({inputs[signal], {}, inputs[state]});
  if (!keeps_steps) types[0].shape[0] = 0;
  if (result) types[0].dtype = DType::i8;
  return types;
}

void IntegerRecurrent::evaluate(Evaluation& evaluation) const {
  const std::vector<Tensor>& inputs = evaluation.inputs;
  const Ints& sizes = inputs[signal].sizes();
  const int64_t units = inputs[state].sizes()[1];
  const int64_t width = units * gate_count(float_layer.cell);
  const auto bias = [&](int64_t row) { return inputs[biases].real(padded_row(row, units)) / fixed_one; };
  const Tensor projection = unpack_gates(inputs[input_weights], inputs[input_multipliers], input_factor * widened_input,
                                         {sizes[2], width}, units);
  Tensor projected(DType::f32, {sizes[0], sizes[1], width});
  for (int64_t i = 0; i < projected.count(); ++i) {
    double sum = bias(i % width);
    for (int64_t k = 0; k < sizes[2]; ++k)
      sum += (inputs[signal].real(i / width * sizes[2] + k) - input_zero) * projection.real(k * width + i % width);
    projected.set_real(i, sum);
  }

  const Tensor recurrence = unpack_gates(inputs[recurrent_weights], inputs[recurrent_multipliers],
                                         recurrent_factor * narrowed_state, {units, width}, units);
  Evaluation in_float{{projected, recurrence}, evaluation.outputs, evaluation.bindings};
  in_float.inputs.insert(in_float.inputs.end(), inputs.begin() + state, inputs.end());
  if (float_layer.has_extra) {
    Tensor& extra = in_float.inputs.emplace_back(DType::f32, Ints{width});
    for (int64_t row = 2 * units; row < width; ++row) extra.set_real(row, bias(row + units));
  }
  in_float.outputs[0] = Tensor(DType::f32, {sizes[0], sizes[1], units});
  float_layer.evaluate(in_float);

  Tensor& steps = evaluation.outputs[0];
  for (int64_t i = 0; i < steps.count(); ++i) {
    const float value = in_float.outputs[0].elements<float>()[i];
    steps.set_real(i, result ? static_cast<float>(result->quantize(value, INT8_MIN, INT8_MAX)) : value);
  }
  std::copy(in_float.outputs.begin() + 1, in_float.outputs.end(), evaluation.outputs.begin() + 1);
}

Dim IntegerRecurrent::multiply_adds(const Node& node) const {
  const Value x = node.inputs[signal];
  const Dim units = node.inputs[state].dim(1);
  return x.dim(0) * x.dim(1) * (x.dim(2) + units) * units * gate_count(float_layer.cell);
}

bool IntegerRecurrent::accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const {
  return index == signal ? layout.has_unit_inner_stride() : layout.is_dense();
}

bool IntegerRecurrent::accepts_output(const Node& /*node*/, size_t index, const Layout& layout) const {
  return index == 0 ? layout.has_unit_inner_stride() : layout.is_dense();
}

int64_t IntegerRecurrent::scratch_bytes(const Node& node) const {
  return detail::micro_recurrent_scratch_bytes(node.inputs[signal].dim(2).value(), node.inputs[state].dim(1).value());
}

std::optional<int32_t> state_multiplier(float step) {
  const double multiplier = std::round(detail::multiplier_unit / fixed_one / step);
  // A smaller one has too few digits.
  constexpr double least = 1 << 16;
  return multiplier >= least && multiplier <= INT32_MAX ? std::optional(static_cast<int32_t>(multiplier))
                                                        : std::nullopt;
}

std::optional<Values> integer_recurrent(IntegerRecurrent layer, Value x, const IntegerFilters& input,
                                        const IntegerFilters& recurrent, const Values& states) {
  const int64_t units = recurrent.depth();
  const auto projection = pack_gates(input, units, widened_input, UINT8_MAX);
  const auto recurrence = pack_gates(recurrent, units, narrowed_state, 1);
  if (!projection || !recurrence || (projection->reach + recurrence->reach) * fixed_one > INT32_MAX)
    return std::nullopt;
  layer.input_factor = projection->factor;
  layer.recurrent_factor = recurrence->factor;

  Tensor biases(DType::i32, {padded_row(4 * units, units)});
  for (int64_t row = 0; row < input.outputs(); ++row) {
    const bool is_reset = layer.float_layer.cell == Cell::gru_reset_after && row >= 2 * units;
    const auto fixed = [](double bias) { return std::llround(bias * fixed_one); };
    biases.set_integer(padded_row(row, units), fixed(input.biases[row] + (is_reset ? 0 : recurrent.biases[row])));
    if (is_reset) biases.set_integer(padded_row(row + units, units), fixed(recurrent.biases[row]));
  }
  Values operands{x};
  for (const Tensor& table :
       {projection->weights, projection->multipliers, recurrence->weights, recurrence->multipliers, biases})
    operands.push_back(x.graph().add_constant(table));
  operands.insert(operands.end(), states.begin(), states.end());
  return x.graph().add(std::move(layer), operands);
}

} // namespace ingot::translator
