// RNN, GRU and LSTM.
#include "ir/primitives/recurrent.hpp"

#include <algorithm>
#include <cctype>

#include "import/call.hpp"
#include "ir/primitives/map_program.hpp"
#include "ir/primitives/matmul.hpp"

namespace ingot::translator {
namespace {

/// Hands out the node's alphas or betas to the activations that take one, in order.
class Parameters {
public:
  Parameters(const Call& c, const std::string& name) : values_(c.reals(name, std::vector<double>{})) {}
  double next(double fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

private:
  std::vector<double> values_;
  size_t used_ = 0;
};

Value activate(const std::string& spelling, Value x, Parameters& alphas, Parameters& betas) {
  std::string name = spelling;
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (name == "sigmoid") return sigmoid(x);
  if (name == "tanh") return tanh(x);
  if (name == "relu") return relu(x);
  if (name == "affine") return x * alphas.next(1) + betas.next(0);
  if (name == "leakyrelu") return where(x < 0, x * alphas.next(0.01), x);
  if (name == "thresholdedrelu") return where(x > alphas.next(1), x, 0);
  if (name == "scaledtanh") return tanh(x * betas.next(1)) * alphas.next(1);
  if (name == "hardsigmoid") return clamp(x * alphas.next(0.2) + betas.next(0.5), 0, 1);
  if (name == "elu") return where(x < 0, elementwise(MapOp::expm1, {x}) * alphas.next(1), x);
  if (name == "softsign") return x / (abs(x) + 1);
  if (name == "softplus") return elementwise(MapOp::softplus, {x});
  fail("{} is not an activation that ONNX defines", quoted_name(spelling));
}

/// For each direction.
std::vector<std::vector<MapProgram>> activations(const Call& c, const std::vector<std::string>& defaults,
                                                 size_t directions) {
  const std::vector<std::string> names = c.strings("activations", defaults);
  if (names.size() != defaults.size() && names.size() != 2 * defaults.size()) {
    fail("each direction needs {} activations, and there are {} in all", defaults.size(), names.size());
  }
  Parameters alphas(c, "activation_alpha");
  Parameters betas(c, "activation_beta");
  std::vector<std::vector<MapProgram>> programs(directions);
  for (size_t i = 0; i < directions * defaults.size(); ++i) {
    // The clip bounds the gates' sums, and not an LSTM's memory.
    const bool clips = c.has("clip") && i % defaults.size() < 2;
    programs[i / defaults.size()].push_back(trace_program([&](Value x) {
      return activate(names[i % names.size()], clips ? clamp(x, -c.real("clip"), c.real("clip")) : x, alphas, betas);
    }));
  }
  return programs;
}

/// `x` is [steps, batch, features].
Recurrence operands_of(const Call& c, const Recurrent& layer, Value x, int64_t direction, int64_t directions) {
  const auto part = [&](size_t input, int64_t axis = 0) {
    require_equal(
        c.graph(), c[input].dim(axis), directions,
        text("input {} is {}, which does not fit {} direction(s)", input, to_string(c[input].shape()), directions));
    return cast(squeeze(slice(c[input], axis, direction, 1), {axis}), DType::f32);
  };
  const Dim hidden = c[2].dim(-1);
  if (c.has("hidden_size"))
    require_equal(c.graph(), hidden, c.integer("hidden_size"), "its hidden_size is not that of its weights");
  const auto initial = [&](size_t input) {
    return c.has_input(input) ? part(input, c.integer("layout", 0))
                              : full(c.graph(), {x.dim(1), hidden}, 0, DType::f32);
  };

  Recurrence operands{matmul(x, transpose(part(1), {1, 0})), transpose(part(2), {1, 0}), initial(5)};
  if (layer.has_memory()) {
    operands.memory = initial(6);
    if (c.has_input(7)) operands.extra = part(7);
  }
  if (c.has_input(3)) {
    const Dim width = hidden * gate_count(layer.cell);
    const Values biases = split(part(3), 0, {width, width});
    if (layer.cell == Cell::gru_reset_after) operands.extra = biases[1];
    operands.projected = operands.projected + (layer.cell == Cell::gru_reset_after ? biases[0] : biases[0] + biases[1]);
  }
  if (c.has_input(4)) {
    const auto lengths = known_sizes(c[4]);
    const bool all_full =
        lengths && std::all_of(lengths->begin(), lengths->end(), [&](const Dim& n) { return n == x.dim(0); });
    if (!all_full) operands.lengths = cast(c[4], DType::i32);
  }
  return operands;
}

Values recurrent_layer(const Call& c, Cell cell, const std::vector<std::string>& default_activations) {
  const std::string direction = c.string("direction", "forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
    fail("the direction {} is not forward, reverse or bidirectional", quoted_name(direction));
  }
  if (c[0].dtype() == DType::f64) c.warn("recurrent layers compute in float32, also for float64 tensors");
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const bool batch_first = c.flag("layout", 0);
  const Value x = cast(transpose(c[0], batch_first ? Ints{1, 0, 2} : Ints{0, 1, 2}), DType::f32);
  const auto functions = activations(c, default_activations, directions);

  std::vector<Values> parts(3);
  for (int64_t i = 0; i < directions; ++i) {
    const Recurrent layer(cell, direction == "reverse" || i == 1, functions[i]);
    const Values outputs = recur(layer, operands_of(c, layer, x, i, directions));
    for (size_t output = 0; output < outputs.size(); ++output) parts[output].push_back(outputs[output]);
  }

  // The directions lie side by side in memory, as the next layer nearly always wants them.
  const Value states = reshape(concat(parts[0], 2), {x.dim(0), x.dim(1), directions, c[2].dim(-1)});
  Values results{transpose(states, batch_first ? Ints{1, 0, 2, 3} : Ints{0, 2, 1, 3})};
  for (size_t i = 1; i < parts.size() && !parts[i].empty(); ++i)
    results.push_back(stack(parts[i], batch_first ? 1 : 0));
  for (Value& result : results) result = cast(result, c[0].dtype());
  return results;
}

} // namespace

void add_recurrent_ops(Operators& ops) {
  ops.add("RNN", since(1), [](Call& c) { return recurrent_layer(c, Cell::rnn, {"Tanh"}); });
  ops.add("GRU", since(1), [](Call& c) {
    return recurrent_layer(c, c.flag("linear_before_reset", 0) ? Cell::gru_reset_after : Cell::gru,
                           {"Sigmoid", "Tanh"});
  });
  ops.add("LSTM", since(1), [](Call& c) {
    return recurrent_layer(c, c.flag("input_forget") ? Cell::lstm_coupled : Cell::lstm, {"Sigmoid", "Tanh", "Tanh"});
  });
}

} // namespace ingot::translator
