// For microcontrollers, makes one layer of the loop that the TFLite front end writes for an integer LSTM.
#include <cmath>

#include "ir/model.hpp"
#include "lower/layers/integer_lstm8.hpp"
#include "ops/control.hpp"
#include "ops/indexing/view.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

bool undo_gate_limit(Value& x) { return undo(x, MapOp::min) == 8 && undo(x, MapOp::max) == -8; }

template <class T> std::optional<Quantization> undo_rounding(Value& x) {
  if (!undo(x, MapOp::cast) || undo(x, MapOp::min) != std::numeric_limits<T>::max() ||
      undo(x, MapOp::max) != std::numeric_limits<T>::min())
    return std::nullopt;
  const double zero = undo(x, MapOp::add).value_or(0);
  if (!undo(x, MapOp::round) || zero != std::round(zero) || std::abs(zero) > 128) return std::nullopt;
  return Quantization{static_cast<float>(undo(x, MapOp::div).value_or(1)), static_cast<int32_t>(zero)};
}

/// Moves `x` back to the int8 values that it is a matrix product of.
const IntegerConv* undo_product(Value& x, IntegerFilters& filters) {
  const auto* product = undo_gate_limit(x) ? x.from<IntegerConv>() : nullptr;
  if (product == nullptr || product->window.rank() != 0 || !product->input_zero ||
      x.node->inputs.size() != product->residual_input())
    return nullptr;
  filters = filters_of(x);
  x = x.operand(0);
  return product;
}

/// Reads one step backwards from its results.
class StepReader {
public:
  explicit StepReader(const Loop& loop) : loop_(loop), body_(*loop.body) {}

  bool read() { return read_state() && read_memory() && read_sums(); }

  IntegerLstm8 layer;
  IntegerFilters recurrent{};

private:
  /// If `x` is that gate times something, gives that.
  Value gated(Value x, int64_t gate) {
    const auto factors = match(x, MapOp::mul);
    return factors && is_gate(factors->front().value, MapOp::sigmoid, gate) ? factors->back().value : Value{};
  }

  bool is_gate(Value x, MapOp function, int64_t gate) {
    const auto* part = x && undo(x, function) ? x.from<Slice>() : nullptr;
    if (part == nullptr || x.shape() != body_.inputs()[0].shape()) return false;
    if (!sums_) sums_ = x.operand(0);
    return x.operand(0) == sums_ && sums_.shape() == Shape{x.dim(0), x.dim(1) * 4} &&
           part->starts == Shape{0, x.dim(1) * gate} && part->steps == Shape{1, 1};
  }

  bool dequantizes(Value x, Value memory) const {
    return x && undo(x, MapOp::mul) == layer.memory_step() && undo(x, MapOp::cast) && x == memory;
  }

  bool read_state() {
    Value x = body_.outputs()[0];
    Value memory = body_.outputs()[1];
    const auto state = undo_rounding<int8_t>(x);
    const auto steps = undo_rounding<int16_t>(memory);
    if (!state || !steps || steps->zero != 0 || !state_multiplier(state->scale)) return false;
    layer.state = *state;
    // The memory has to fit 31 bits in fixed point. dequantizes() checks that its step is this power of two.
    layer.memory_shift = std::clamp(std::ilogb(steps->scale * fixed_one), 0, 14);
    unrounded_memory_ = memory;
    Value shown = gated(x, 3);
    return steps->scale == layer.memory_step() && shown && undo(shown, MapOp::tanh) &&
           dequantizes(shown, body_.outputs()[1]);
  }

  bool read_memory() {
    Value x = unrounded_memory_;
    const double limit = undo(x, MapOp::min).value_or(HUGE_VAL);
    if (undo(x, MapOp::max).value_or(-HUGE_VAL) != -limit || !(limit > 0)) return false;
    layer.memory_limit = static_cast<int32_t>(std::min(std::nearbyint(limit / layer.memory_step()), 0x1p15));
    const auto terms = match(x, MapOp::add);
    return terms && dequantizes(gated(terms->front().value, 1), body_.inputs()[1]) &&
           is_gate(gated(terms->back().value, 0), MapOp::tanh, 2);
  }

  bool read_sums() {
    Value x = sums_;
    const auto terms = undo_gate_limit(x) ? match(x, MapOp::add) : std::nullopt;
    if (!terms || !terms->front().value || !terms->back().value) return false;
    const Value step = without_reshape(terms->front().value);
    const auto* part = step.from<Slice>();
    const Value all = body_.inputs()[2];
    const bool is_own_step = part == nullptr
                                 ? step == all && loop_.trips == 1
                                 : step.operand(0) == all && part->starts == Shape{Dim(loop_.counter), 0, 0} &&
                                       part->steps == Shape{1, 1, 1};
    Value state = terms->back().value;
    const IntegerConv* product = undo_product(state, recurrent);
    return is_own_step && all.shape() == Shape{loop_.trips, sums_.dim(0), sums_.dim(1)} &&
           terms->front().value.shape() == sums_.shape() &&
           element_count(step.shape()) == element_count(sums_.shape()) && product != nullptr &&
           state == body_.inputs()[0] && product->input_zero == layer.state.zero &&
           std::ranges::count(recurrent.biases, 0.0) == recurrent.outputs();
  }

  const Loop& loop_;
  const Graph& body_;
  Value unrounded_memory_;
  Value sums_;
};

std::optional<Values> as_one_layer(const Loop& loop, const Node& node) {
  const Values& results = loop.body->outputs();
  if (loop.is_conditional || loop.carried() != 2 || node.inputs.size() != 3 || results.size() != 3 ||
      results[2] != results[0] || results[0].dtype() != DType::i8 || results[1].dtype() != DType::i16 ||
      results[0].rank() != 2)
    return std::nullopt;
  StepReader step(loop);
  if (!step.read()) return std::nullopt;

  // Batches may come before the steps.
  const Value projected = node.inputs[2];
  const auto* swap = projected.from<Transpose>();
  if (swap != nullptr && swap->order != Ints{1, 0, 2}) return std::nullopt;
  Value x = swap != nullptr ? projected.operand(0) : without_reshape(projected);
  IntegerFilters input;
  const IntegerConv* projection = x.dim(-1) == projected.dim(-1) ? undo_product(x, input) : nullptr;
  if (projection == nullptr) return std::nullopt;
  x = swap != nullptr ? transpose(x, swap->order) : reshape(x, {projected.dim(0), projected.dim(1), x.dim(-1)});
  step.layer.input_zero = projection->input_zero.value_or(0);
  return integer_lstm8(step.layer, x, input, step.recurrent, {node.inputs[0], node.inputs[1]});
}

} // namespace

bool rebuild_lstm8(Model& model, const Options& options) {
  const Target target = target_of(options);
  if (target.integer_kernels != IntegerKernels::micro || !target.knows_weights) return false;
  return rewrite(*model.graph, [&](Node& node) {
    const auto* loop = node.as<Loop>();
    std::optional<Values> outputs = loop != nullptr ? as_one_layer(*loop, node) : std::nullopt;
    if (!outputs) return outputs;
    for (Value x = node.inputs[2]; x.from<IntegerConv>() == nullptr; x = x.operand(0)) note_integers(model, *x.node);
    for (const auto& inner : loop->body->nodes()) note_integers(model, *inner);
    return outputs;
  });
}

} // namespace ingot::translator
