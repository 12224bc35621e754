#include "lower/layers/integer_lstm8.hpp"

#include <cmath>
#include <utility>

namespace ingot::translator {

using Operands = IntegerRecurrent::Input;

std::string IntegerLstm8::attributes() const {
  return text("from zero {} factors {} {} to {} {} memory {} {}", input_zero, input_factor, recurrent_factor,
              state.scale, state.zero, memory_shift, memory_limit);
}

std::vector<Type> IntegerLstm8::infer(const std::vector<Type>& inputs) const {
  Type steps = inputs[Operands::state];
  steps.shape.insert(steps.shape.begin(), inputs[Operands::signal].shape[0]);
  return {inputs[Operands::state], inputs[Operands::memory], steps};
}

void IntegerLstm8::evaluate(Evaluation& evaluation) const {
  const std::vector<Tensor>& inputs = evaluation.inputs;
  const Tensor& x = inputs[Operands::signal];
  const int64_t batch = x.sizes()[1];
  const int64_t units = inputs[Operands::state].sizes()[1];
  const Tensor projection = unpack_gates(inputs[Operands::input_weights], inputs[Operands::input_multipliers],
                                         input_factor * widened_input, {x.sizes()[2], 4 * units}, units);
  const Tensor recurrence = unpack_gates(inputs[Operands::recurrent_weights], inputs[Operands::recurrent_multipliers],
                                         recurrent_factor * widened_input, {units, 4 * units}, units);
  const auto product = [&](const Tensor& values, int64_t row, int32_t zero, const Tensor& matrix, int64_t column) {
    const int64_t depth = matrix.sizes()[0];
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k)
      sum += (values.real(row * depth + k) - zero) * matrix.real(k * 4 * units + column);
    return sum;
  };
  const auto cut = [](double sum) { return std::clamp(sum, -8.0, 8.0); };
  const auto logistic = [](double sum) { return 1 / (1 + std::exp(-sum)); };

  Tensor states = inputs[Operands::state];
  Tensor& memories = evaluation.outputs[1];
  for (int64_t i = 0; i < memories.count(); ++i) memories.set_integer(i, inputs[Operands::memory].integer(i));
  for (int64_t step = 0; step < x.sizes()[0]; ++step) {
    const Tensor before = std::exchange(states, Tensor(DType::i8, states.sizes()));
    for (int64_t i = 0; i < states.count(); ++i) {
      const auto gate = [&](int64_t which) {
        const int64_t column = which * units + i % units;
        const double bias = inputs[Operands::biases].real(padded_row(column, units)) / fixed_one;
        return cut(cut(bias + product(x, step * batch + i / units, input_zero, projection, column)) +
                   cut(product(before, i / units, state.zero, recurrence, column)));
      };
      const double memory =
          logistic(gate(1)) * memories.real(i) + logistic(gate(0)) * std::tanh(gate(2)) / memory_step();
      memories.set_integer(i,
                           std::clamp<int64_t>(std::llround(memory), -memory_limit, std::min(memory_limit, INT16_MAX)));
      const double shown = logistic(gate(3)) * std::tanh(memories.real(i) * memory_step());
      states.set_integer(i, state.quantize(static_cast<float>(shown), INT8_MIN, INT8_MAX));
      evaluation.outputs[2].set_integer(step * states.count() + i, states.integer(i));
    }
  }
  evaluation.outputs[0] = states;
}

Dim IntegerLstm8::multiply_adds(const Node& node) const {
  return element_count(node.types[2].shape) * 4 * (node.inputs[0].dim(2) + node.types[0].shape[1]);
}

bool IntegerLstm8::accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const {
  return index == Operands::signal ? layout.has_unit_inner_stride() : layout.is_dense();
}

bool IntegerLstm8::accepts_output(const Node& /*node*/, size_t index, const Layout& layout) const {
  return index == 2 ? layout.has_unit_inner_stride() : layout.is_dense();
}

int64_t IntegerLstm8::scratch_bytes(const Node& node) const {
  return detail::micro_lstm8_scratch_bytes(node.inputs[0].dim(2).value(), node.types[0].shape[1].value());
}

std::optional<Values> integer_lstm8(IntegerLstm8 layer, Value x, const IntegerFilters& input,
                                    const IntegerFilters& recurrent, const Values& states) {
  const int64_t units = recurrent.depth();
  const auto projection = pack_gates(input, units, widened_input, UINT8_MAX);
  const auto recurrence = pack_gates(recurrent, units, widened_input, UINT8_MAX);
  if (!projection || !recurrence || std::max(projection->reach, recurrence->reach) * fixed_one > INT32_MAX)
    return std::nullopt;
  layer.input_factor = projection->factor;
  layer.recurrent_factor = recurrence->factor;
  Tensor biases(DType::i32, {padded_row(4 * units, units)});
  for (int64_t row = 0; row < input.outputs(); ++row)
    biases.set_integer(padded_row(row, units), std::llround(input.biases[row] * fixed_one));
  return x.graph().add(layer, recurrent_operands(x, *projection, *recurrence, biases, states));
}

} // namespace ingot::translator
