// Recurrent layers.
#include "emit/functor.hpp"
#include "lower/layers/dense.hpp"
#include "lower/layers/integer_lstm8.hpp"

namespace ingot::translator {
namespace {

std::string recurrence(const Recurrent& recurrent, Layer& layer) {
  std::vector<std::string> parts{recurrent.reverse ? "Direction::reverse" : "Direction::forward",
                                 layer.in(0),
                                 layer.out(0),
                                 layer.pointer(layer.input(2)),
                                 layer.pointer(layer.output(1)),
                                 text("static_cast<float*>({})", layer.scratch())};
  if (recurrent.has_lengths) parts.push_back(layer.in(layer.node().inputs.size() - 1));
  return text("recurrence({})", join(parts));
}

void emit_recurrent(const PanelRecurrent& recurrent, Layer& layer) {
  std::vector<std::string> parameters;
  for (const MapProgram& activation : recurrent.activations) parameters.push_back(functor_name(layer, activation));
  if (recurrent.cell == Cell::lstm_coupled) parameters.emplace_back("Forget::coupled");

  std::vector<std::string> arguments{Layer::threads(), recurrence(recurrent, layer)};
  const Place& weights = layer.input(1);
  const auto add_panels = [&](const Dim& first, const Dim& end) {
    arguments.push_back(text("packed({})", layer.view({weights.buffer, weights.layout.sliced(0, first, end - first)})));
  };
  const int64_t gate_panels = Panels{recurrent.weight_layout.split}.count();
  add_panels(0, gate_panels);
  if (recurrent.cell == Cell::gru) add_panels(gate_panels, weights.layout.shape[0]);

  if (recurrent.has_memory())
    arguments.insert(arguments.end(), {layer.pointer(layer.input(3)), layer.pointer(layer.output(2))});
  if (recurrent.has_extra) {
    arguments.push_back(layer.in(recurrent.extra_input()));
  } else if (recurrent.cell == Cell::gru_reset_after) {
    arguments.emplace_back("NoBias{}");
  }
  layer.include("ingot/kernels/dense/recurrent.hpp");
  layer.try_call(text("{}<{}>", recurrent.has_memory() ? "lstm" : recurrent.name(), join(parameters)), arguments);
}

/// The members with which MicroRecurrence and Lstm8 both start.
template <class Integer> std::vector<std::string> gate_members(const Integer& recurrent, Layer& layer) {
  using enum IntegerRecurrent::Input;
  const auto input = [&](size_t index) { return layer.pointer(layer.input(index)); };
  return {std::to_string(recurrent.input_zero),
          text("{{{}, {}, {}}}", input(input_weights), input(input_multipliers), recurrent.input_factor),
          text("{{{}, {}, {}}}", input(recurrent_weights), input(recurrent_multipliers), recurrent.recurrent_factor),
          input(biases)};
}

void emit_integer_lstm8(const IntegerLstm8& lstm, Layer& layer) {
  layer.include("ingot/kernels/integer/micro_lstm8.hpp");
  layer.call("micro_lstm8",
             {layer.in(0),
              text("Lstm8{{{}, {}, {}, {}, {}}}", join(gate_members(lstm, layer)),
                   state_multiplier(lstm.state.scale).value(), lstm.state.zero, lstm.memory_shift, lstm.memory_limit),
              layer.pointer(layer.input(IntegerRecurrent::state)), layer.pointer(layer.input(IntegerRecurrent::memory)),
              layer.pointer(layer.output(0)), layer.pointer(layer.output(1)), layer.out(2), layer.scratch()});
}

void emit_integer_recurrent(const IntegerRecurrent& recurrent, Layer& layer) {
  using enum IntegerRecurrent::Input;
  const auto input = [&](size_t index) { return layer.pointer(layer.input(index)); };
  const Recurrent& cell = recurrent.float_layer;
  std::vector<std::string> members = gate_members(recurrent, layer);
  members.emplace_back(cell.reverse ? "Direction::reverse" : "Direction::forward");
  if (const auto result = recurrent.result)
    members.push_back(text("{}, {}", state_multiplier(result->scale).value(), result->zero));
  layer.include("ingot/kernels/integer/micro_recurrent.hpp");
  layer.call(text("micro_recurrent<MicroCell::{}>", cell.name()),
             {layer.in(signal), text("MicroRecurrence{{{}}}", join(members)), input(state),
              cell.has_memory() ? input(memory) : "nullptr", layer.out(0), layer.pointer(layer.output(1)),
              cell.has_memory() ? layer.pointer(layer.output(2)) : "nullptr", layer.scratch()});
}

} // namespace

void add_recurrent_layers(Emitters& emitters) {
  emitters.add<PanelRecurrent>(emit_recurrent);
  emitters.add<IntegerRecurrent>(emit_integer_recurrent);
  emitters.add<IntegerLstm8>(emit_integer_lstm8);
}

} // namespace ingot::translator
