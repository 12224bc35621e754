#include "lower/layers/integer_recurrent.hpp"

#include <cmath>

namespace ingot::translator {

std::string IntegerRecurrent::attributes() const {
  return text("{} {} from zero {} factors {} {}{}{}", float_layer.name(), float_layer.reverse ? "reverse" : "forward",
              input_zero, input_factor, recurrent_factor, keeps_steps ? "" : " last",
              result ? text(" to {} {}", result->scale, result->zero) : "");
}

std::vector<Type> IntegerRecurrent::infer(const std::vector<Type>& inputs) const {
  std::vector<Type> types = float_layer.infer({inputs[signal], inputs[recurrent_weights], inputs[state]});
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

void note_integers(Model& model, const Node& node) {
  std::erase_if(model.float_layers,
                [&](const FloatLayer& each) { return std::ranges::count(node.origins, each.origin) > 0; });
}

Values recurrent_operands(Value x, const PackedGates& projection, const PackedGates& recurrence, const Tensor& biases,
                          const Values& states) {
  Values operands{x};
  for (const Tensor& table :
       {projection.weights, projection.multipliers, recurrence.weights, recurrence.multipliers, biases})
    operands.push_back(x.graph().add_constant(table));
  operands.insert(operands.end(), states.begin(), states.end());
  return operands;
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
  return x.graph().add(std::move(layer), recurrent_operands(x, *projection, *recurrence, biases, states));
}

} // namespace ingot::translator
