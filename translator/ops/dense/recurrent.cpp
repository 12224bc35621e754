#include "ops/dense/recurrent.hpp"

#include <array>

#include "ir/builder.hpp"

namespace ingot::translator {
namespace {

using Row = std::vector<double>;

Row operator+(Row a, const Row& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

Row operator*(Row a, const Row& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] *= b[i];
  return a;
}

Row complement(Row a) {
  for (double& element : a) element = 1 - element;
  return a;
}

/// One sequence on its way through a layer.
class Sequence {
public:
  Sequence(const Recurrent& layer, const std::vector<Tensor>& inputs, int64_t row)
      : layer_(layer), inputs_(inputs), hidden_(inputs[2].sizes()[1]), state_(read(inputs[2], row)),
        memory_(layer.has_memory() ? read(inputs[3], row) : Row{}) {}

  /// `position` counts the rows of the projected inputs.
  void step(int64_t position) {
    const auto input = [&](int64_t gate) { return read(inputs_[0], position * gate_count(layer_.cell) + gate); };
    const auto sum = [&](int64_t gate) { return input(gate) + product(state_, gate * hidden_); };
    if (layer_.cell == Cell::rnn) {
      state_ = activate(0, sum(0));
    } else if (layer_.has_memory()) {
      const Row take = activate(0, sum(0) + extra(0) * memory_);
      const Row keep = layer_.cell == Cell::lstm_coupled ? complement(take) : activate(0, sum(2) + extra(2) * memory_);
      memory_ = keep * memory_ + take * activate(1, sum(3));
      state_ = activate(0, sum(1) + extra(1) * memory_) * activate(2, memory_);
    } else {
      const Row keep = activate(0, sum(0) + extra(0));
      const Row reset = activate(0, sum(1) + extra(1));
      const Row recalled = layer_.cell == Cell::gru ? product(reset * state_, 2 * hidden_)
                                                    : reset * (product(state_, 2 * hidden_) + extra(2));
      state_ = complement(keep) * activate(1, input(2) + recalled) + keep * state_;
    }
  }

  void write_state(Tensor& to, int64_t row) const { write(state_, to, row); }
  void write_memory(Tensor& to, int64_t row) const { write(memory_, to, row); }

private:
  Row read(const Tensor& from, int64_t row) const {
    const std::span<const float> elements = from.elements<float>().subspan(row * hidden_, hidden_);
    return {elements.begin(), elements.end()};
  }

  void write(const Row& values, Tensor& to, int64_t row) const {
    for (int64_t i = 0; i < hidden_; ++i) to.set_real(row * hidden_ + i, values[i]);
  }

  Row extra(int64_t gate) const { return layer_.has_extra ? read(inputs_[layer_.extra_input()], gate) : Row(hidden_); }

  Row product(const Row& left, int64_t first_column) const {
    const std::span<const float> weights = inputs_[1].elements<float>();
    const int64_t columns = inputs_[1].sizes()[1];
    Row sums(hidden_);
    for (int64_t k = 0; k < hidden_; ++k) {
      for (int64_t i = 0; i < hidden_; ++i) sums[i] += left[k] * weights[k * columns + first_column + i];
    }
    return sums;
  }

  Row activate(size_t which, const Row& x) const {
    Tensor result(DType::f32, {hidden_});
    run_program(layer_.activations[which], {Tensor::of_reals(x)}, result);
    return read(result, 0);
  }

  const Recurrent& layer_;
  const std::vector<Tensor>& inputs_;
  int64_t hidden_;
  Row state_;
  Row memory_;
};

} // namespace

int64_t gate_count(Cell cell) { return cell == Cell::rnn ? 1 : cell <= Cell::gru_reset_after ? 3 : 4; }

std::string_view Recurrent::name() const {
  static constexpr std::array names{"rnn", "gru", "gru_reset_after", "lstm", "lstm_coupled"};
  return names[static_cast<size_t>(cell)];
}

std::string Recurrent::attributes() const {
  std::vector<std::string> parts{reverse ? "reverse" : "forward"};
  for (const MapProgram& activation : activations) parts.push_back(to_string(activation));
  if (has_lengths) parts.emplace_back("ragged");
  return join(parts, " ");
}

std::vector<Type> Recurrent::infer(const std::vector<Type>& inputs) const {
  const Type& state = inputs[2];
  std::vector<Type> types(has_memory() ? 3 : 2, state);
  types[0].shape.insert(types[0].shape.begin(), inputs[0].shape[0]);
  return types;
}

void Recurrent::evaluate(Evaluation& evaluation) const {
  const int64_t steps = evaluation.inputs[0].sizes()[0];
  const int64_t batch = evaluation.inputs[0].sizes()[1];
  for (int64_t row = 0; row < batch; ++row) {
    const int64_t length = has_lengths ? evaluation.inputs.back().integer(row) : steps;
    if (length < 0 || length > steps)
      fail(Status::invalid_value, "a sequence's length is {}, of {} steps", length, steps);
    Sequence sequence(*this, evaluation.inputs, row);
    for (int64_t done = 0; done < length; ++done) {
      const int64_t position = (reverse ? length - 1 - done : done) * batch + row;
      sequence.step(position);
      sequence.write_state(evaluation.outputs[0], position);
    }
    sequence.write_state(evaluation.outputs[1], row);
    if (has_memory()) sequence.write_memory(evaluation.outputs[2], row);
  }
}

Dim Recurrent::multiply_adds(const Node& node) const {
  return element_count(node.inputs[0].shape()) * node.inputs[2].dim(1);
}

Recurrence conformed(Recurrence operands, Cell cell) {
  const Dim batch = operands.projected.dim(1);
  const Dim hidden = operands.weights.dim(0);
  const Dim width = hidden * gate_count(cell);
  const auto fit = [&](Value& x, const Shape& shape) {
    if (x) x = conform(cast(x, operands.projected.dtype()), shape);
  };
  fit(operands.projected, {operands.projected.dim(0), batch, width});
  fit(operands.state, {batch, hidden});
  fit(operands.memory, {batch, hidden});
  fit(operands.extra, {hidden * 3});
  operands.weights = conform(operands.weights, {hidden, width});
  if (operands.lengths) operands.lengths = conform(operands.lengths, {batch});
  return operands;
}

Values recur(Recurrent layer, const Recurrence& operands) {
  const Value weights = cast(operands.weights, DType::f32);
  Values inputs{operands.projected, weights, operands.state};
  for (const Value optional : {operands.memory, operands.extra, operands.lengths}) {
    if (optional) inputs.push_back(optional);
  }
  layer.has_extra = static_cast<bool>(operands.extra);
  layer.has_lengths = static_cast<bool>(operands.lengths);
  return weights.graph().add(std::move(layer), inputs);
}

} // namespace ingot::translator
