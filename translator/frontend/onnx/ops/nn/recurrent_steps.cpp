#include "frontend/onnx/ops/nn/recurrent_steps.hpp"

#include "frontend/onnx/ops/control/loop_builder.hpp"
#include "ops/indexing/indexing.hpp"

namespace ingot::translator {
namespace {

/// The next state, and an LSTM's next memory. Here `now.projected` is that of one step.
Values step(const CellSteps& layer, const Recurrence& now) {
  const Dim hidden = now.state.dim(1);
  const auto gates = [&](Value x, int64_t first, int64_t count = 1) {
    return slice(x, -1, hidden * first, hidden * count);
  };
  const std::vector<Activation>& activate = layer.activations;
  Value recalled = layer.multiply(now.state, layer.cell == Cell::gru ? gates(now.weights, 0, 2) : now.weights);
  if (layer.cell == Cell::gru_reset_after && now.extra) recalled = recalled + now.extra;
  const auto sum = [&](int64_t gate) { return gates(now.projected, gate) + gates(recalled, gate); };
  if (layer.cell == Cell::rnn) return {activate[0](sum(0))};

  if (!has_memory(layer.cell)) {
    const Value keep = activate[0](sum(0));
    const Value reset = activate[0](sum(1));
    const Value past =
        layer.cell == Cell::gru ? layer.multiply(reset * now.state, gates(now.weights, 2)) : reset * gates(recalled, 2);
    return {(1 - keep) * activate[1](gates(now.projected, 2) + past) + keep * now.state};
  }
  const auto gate = [&](int64_t index, Value seen) {
    return activate[0](now.extra ? sum(index) + gates(now.extra, index) * seen : sum(index));
  };
  const Value take = gate(0, now.memory);
  const Value keep = layer.cell == Cell::lstm_coupled ? 1 - take : gate(2, now.memory);
  const Value memory = keep * now.memory + take * activate[1](sum(3));
  return {gate(1, memory) * activate[2](memory), memory};
}

} // namespace

Values recur_in_steps(const Call& c, const CellSteps& layer, const Recurrence& operands) {
  const Dim steps = operands.projected.dim(0);
  if (operands.lengths) {
    require_all(logical_and(operands.lengths >= 0, operands.lengths <= size_scalar(c.graph(), steps, DType::i32)),
                "a sequence's length does not fit its steps");
  }
  LoopStart start{c.graph(), steps, {operands.state}, {1, 2}};
  if (operands.memory) start.carried.emplace_back(operands.memory);

  const LoopResults last = build_loop(c, start, [&](Graph& body, const Dim& done, const Data& carried) {
    const Dim position = layer.reverse ? steps - 1 - done : done;
    const Values before{carried.front().parts[0], operands.memory ? carried.back().parts[0] : Value{}};
    Values next = step(layer, {squeeze(slice(body.capture(operands.projected), 0, position, 1), {0}),
                               body.capture(operands.weights), before[0], before[1],
                               operands.extra ? body.capture(operands.extra) : Value{}});
    Value output = next[0];
    if (operands.lengths) {
      const Value goes_on = size_scalar(body, position, DType::i32) < unsqueeze(body.capture(operands.lengths), {1});
      output = where(goes_on, output, 0);
      for (size_t i = 0; i < next.size(); ++i) next[i] = where(goes_on, next[i], before[i]);
    }
    return LoopResults{{next.begin(), next.end()}, {output}};
  });

  const Value outputs = last.collected[0].parts[0];
  Values results{layer.reverse ? slice(outputs, 0, max(steps - 1, 0), steps, -1) : outputs};
  for (const Datum& state : last.carried) results.push_back(state.parts[0]);
  return results;
}

} // namespace ingot::translator
