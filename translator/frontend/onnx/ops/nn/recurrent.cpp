// RNN, GRU and LSTM, and the LSTM that ONNX Runtime quantises dynamically.
#include "ops/dense/recurrent.hpp"

#include <algorithm>
#include <cctype>

#include "frontend/common/integer_products.hpp"
#include "frontend/onnx/call.hpp"
#include "frontend/onnx/ops/nn/recurrent_steps.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/elementwise/map_program.hpp"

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

Activation activation_named(const std::string& spelling, Parameters& alphas, Parameters& betas) {
  std::string name = spelling;
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (name == "sigmoid") return [](Value x) { return sigmoid(x); };
  if (name == "tanh") return [](Value x) { return tanh(x); };
  if (name == "relu") return [](Value x) { return relu(x); };
  if (name == "affine") return [a = alphas.next(1), b = betas.next(0)](Value x) { return x * a + b; };
  if (name == "leakyrelu") return [a = alphas.next(0.01)](Value x) { return where(x < 0, x * a, x); };
  if (name == "thresholdedrelu") return [a = alphas.next(1)](Value x) { return where(x > a, x, 0); };
  if (name == "scaledtanh") return [a = alphas.next(1), b = betas.next(1)](Value x) { return tanh(x * b) * a; };
  if (name == "hardsigmoid")
    return [a = alphas.next(0.2), b = betas.next(0.5)](Value x) { return clamp(x * a + b, 0, 1); };
  if (name == "elu")
    return [a = alphas.next(1)](Value x) { return where(x < 0, elementwise(MapOp::expm1, {x}) * a, x); };
  if (name == "softsign") return [](Value x) { return x / (abs(x) + 1); };
  if (name == "softplus") return [](Value x) { return elementwise(MapOp::softplus, {x}); };
  fail("{} is not an activation that ONNX defines", quoted_name(spelling));
}

/// For each direction.
std::vector<std::vector<Activation>> activations(const Call& c, const std::vector<std::string>& defaults,
                                                 size_t directions) {
  const std::vector<std::string> names = c.strings("activations", defaults);
  if (names.size() != defaults.size() && names.size() != 2 * defaults.size()) {
    fail("each direction needs {} activations, and there are {} in all", defaults.size(), names.size());
  }
  Parameters alphas(c, "activation_alpha");
  Parameters betas(c, "activation_beta");
  std::vector<std::vector<Activation>> functions(directions);
  for (size_t i = 0; i < directions * defaults.size(); ++i) {
    Activation function = activation_named(names[i % names.size()], alphas, betas);
    // The clip bounds the gates' sums, and not an LSTM's memory.
    if (c.has("clip") && i % defaults.size() < 2)
      function = [function, clip = c.real("clip")](Value x) { return function(clamp(x, -clip, clip)); };
    functions[i / defaults.size()].push_back(function);
  }
  return functions;
}

/// Quantised weights come transposed, and with scales and zero points in the inputs 8 to 11.
enum class Weights : uint8_t { real, quantized };

/// The operands of one direction.
class Direction {
public:
  Direction(const Call& c, Cell cell, Weights weights, int64_t index, int64_t count)
      : c_(c), cell_(cell), is_quantized_(weights == Weights::quantized), index_(index), count_(count) {}

  /// `x` is [steps, batch, features].
  Values run(Value x, bool reverse, const std::vector<Activation>& functions) const {
    const Recurrence operands = operands_for(x);
    // The kernel has only float32 weights.
    if (is_quantized_ || x.dtype() == DType::f64) {
      const auto product = [this](Value state, Value weights) { return multiply(state, weights, 10); };
      return recur_in_steps(c_, {cell_, reverse, functions, product}, operands);
    }
    std::vector<MapProgram> programs(functions.size());
    std::ranges::transform(functions, programs.begin(), trace_program);
    return recur({cell_, reverse, programs}, operands);
  }

private:
  Value part(size_t input, int64_t axis = 0) const {
    require_equal(
        c_.graph(), c_[input].dim(axis), count_,
        text("input {} is {}, which does not fit {} direction(s)", input, to_string(c_[input].shape()), count_));
    return squeeze(slice(c_[input], axis, index_, 1), {axis});
  }

  /// [depth, gates * hidden]
  Value matrix(size_t input) const { return transpose(part(input), is_quantized_ ? Ints{0, 1} : Ints{1, 0}); }

  Value multiply(Value x, Value weights, size_t scale_input) const {
    if (!is_quantized_) return matmul(x, weights);
    const auto parameter = [&](size_t input) { return x.graph().capture(part(input)); };
    return scaled_product(quantize_dynamically(x), {weights, parameter(scale_input), parameter(scale_input + 1)});
  }

  Recurrence operands_for(Value x) const {
    Recurrence operands{multiply(x, matrix(1), 8), matrix(2), {}};
    const Dim hidden = operands.weights.dim(0);
    if (c_.has("hidden_size"))
      require_equal(c_.graph(), hidden, c_.integer("hidden_size"), "its hidden_size is not that of its weights");
    const auto initial = [&](size_t input) {
      return c_.has_input(input) ? part(input, c_.integer("layout", 0))
                                 : full(c_.graph(), {x.dim(1), hidden}, 0, x.dtype());
    };
    operands.state = initial(5);
    if (has_memory(cell_)) {
      operands.memory = initial(6);
      if (c_.has_input(7)) operands.extra = part(7);
    }
    if (c_.has_input(3)) {
      const Dim width = hidden * gate_count(cell_);
      const Values biases = split(part(3), 0, {width, width});
      if (cell_ == Cell::gru_reset_after) operands.extra = biases[1];
      operands.projected = operands.projected + (cell_ == Cell::gru_reset_after ? biases[0] : biases[0] + biases[1]);
    }
    if (c_.has_input(4)) {
      const auto lengths = known_sizes(c_[4]);
      const bool all_full = lengths && std::ranges::all_of(*lengths, [&](const Dim& n) { return n == x.dim(0); });
      if (!all_full) operands.lengths = cast(c_[4], DType::i32);
    }
    return conformed(operands, cell_);
  }

  const Call& c_;
  Cell cell_;
  bool is_quantized_;
  int64_t index_;
  int64_t count_;
};

Values recurrent_layer(const Call& c, Cell cell, const std::vector<std::string>& default_activations,
                       Weights weights = Weights::real) {
  const std::string direction = c.string("direction", "forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
    fail("the direction {} is not forward, reverse or bidirectional", quoted_name(direction));
  }
  if (c[0].dtype() != DType::f32 && c[0].dtype() != DType::f64)
    fail("its input must hold floats, not {}", to_string(c[0].dtype()));
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const bool batch_first = c.flag("layout", 0);
  const Value x = transpose(c[0], batch_first ? Ints{1, 0, 2} : Ints{0, 1, 2});
  const auto functions = activations(c, default_activations, directions);

  std::vector<Values> parts(3);
  for (int64_t i = 0; i < directions; ++i) {
    const Values outputs =
        Direction(c, cell, weights, i, directions).run(x, direction == "reverse" || i == 1, functions[i]);
    for (size_t output = 0; output < outputs.size(); ++output) parts[output].push_back(outputs[output]);
  }

  // The directions lie side by side in memory, as the next layer nearly always wants them.
  const Value states = reshape(concat(parts[0], 2), {x.dim(0), x.dim(1), directions, parts[0][0].dim(2)});
  Values results{transpose(states, batch_first ? Ints{1, 0, 2, 3} : Ints{0, 2, 1, 3})};
  for (size_t i = 1; i < parts.size() && !parts[i].empty(); ++i)
    results.push_back(stack(parts[i], batch_first ? 1 : 0));
  return results;
}

Values lstm(const Call& c, Weights weights) {
  return recurrent_layer(c, c.flag("input_forget", 0) ? Cell::lstm_coupled : Cell::lstm, {"Sigmoid", "Tanh", "Tanh"},
                         weights);
}

} // namespace

void add_recurrent_ops(Operators& ops) {
  ops.add("RNN", since(1), [](Call& c) { return recurrent_layer(c, Cell::rnn, {"Tanh"}); });
  ops.add("GRU", since(1), [](Call& c) {
    return recurrent_layer(c, c.flag("linear_before_reset", 0) ? Cell::gru_reset_after : Cell::gru,
                           {"Sigmoid", "Tanh"});
  });
  ops.add("LSTM", since(1), [](Call& c) { return lstm(c, Weights::real); });
  ops.add("DynamicQuantizeLSTM", microsoft(), [](Call& c) { return lstm(c, Weights::quantized); });
}

} // namespace ingot::translator
