// Moves constant scales and shifts, such as batch normalisation, into the weights and bias of the layer before them,
// and zero padding into the window of the layer after it.
#include <algorithm>
#include <cmath>
#include <functional>

#include "ir/lineage.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/pool.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"
#include "passes/underflow.hpp"

namespace ingot::translator {
namespace {

/// x `op` constant, where the constant has one number or one for each channel.
struct ChannelStep {
  MapOp op;
  Value x;
  Tensor constant;
  Lineage lineage;
};

/// Whether `is_lost` holds for an element and what folding made of it.
template <class Test> bool any_lost(const Tensor& before, const Tensor& after, Test is_lost) {
  return !std::ranges::equal(before.elements<float>(), after.elements<float>(), std::not_fn(is_lost));
}

bool overflows(float before, float after) { return std::isfinite(before) && !std::isfinite(after); }
bool underflows(float before, float after) { return before != 0 && before != after && !std::isnormal(after); }

/// Whether the scaled weights do what the weights and the scale did in turn.
bool can_replace(Value activations, const Tensor& weights, const Tensor* scaled) {
  if (scaled == nullptr || !std::ranges::all_of(scaled->elements<float>(), [](float x) { return std::isfinite(x); }))
    return false;
  return !any_lost(weights, *scaled, underflows) || tolerates_underflow(activations, *scaled);
}

std::optional<ChannelStep> as_channel_step(Value result) {
  const auto* map = result.from<Map>();
  if (map == nullptr || result.dtype() != DType::f32 || result.rank() == 0 || map->program.size() != 3) return {};
  const MapStep& last = map->program.back();
  if (last.op < MapOp::add || last.op > MapOp::div) return {};

  for (size_t side = 0; side < (last.op == MapOp::add || last.op == MapOp::mul ? 2 : 1); ++side) {
    const MapStep& mine = map->program[last.arguments[side]];
    const MapStep& other = map->program[last.arguments[1 - side]];
    if (mine.op != MapOp::operand || result.operand(mine.operand).shape() != result.shape()) continue;
    const Tensor* constant = other.op == MapOp::literal   ? &other.literal
                             : other.op == MapOp::operand ? result.operand(other.operand).constant()
                                                          : nullptr;
    if (constant == nullptr || (constant->count() != 1 && constant->count() != constant->sizes().back())) continue;
    const Lineage lineage = other.op == MapOp::literal ? other.operand : lineage_of(result.operand(other.operand));
    return ChannelStep{last.op, result.operand(mine.operand), constant->reshaped({constant->count()}), lineage};
  }
  return {};
}

/// `layer` is a Conv or a MatMul whose weights end in the axis of a group's outputs.
template <class Layer> Value absorb(Layer layer, Values inputs, int64_t groups, const ChannelStep& step) {
  if (!layer.epilogue.empty() || inputs[1].constant() == nullptr) return {};
  Graph& graph = inputs[0].graph();
  const Dim columns = inputs[1].dim(-1);
  const Value numbers = expand(add_constant(graph, step.constant, step.lineage), {columns * groups});

  if (step.op == MapOp::add || step.op == MapOp::sub) {
    if (!layer.has_bias) inputs.push_back(full(graph, numbers.shape(), 0, DType::f32));
    layer.has_bias = true;
  } else {
    // Scaling shared weights would store them twice.
    if (inputs[1].uses() > 1) return {};
    // Scaled weights no longer fit a narrow type. But older weight files hold only those, and must still migrate.
    if (stored_type(inputs[1]) != DType::f32 && lineage_of(inputs[1]) == 0 && step.lineage == 0) return {};
    const Value scaled =
        elementwise(step.op, {inputs[1], groups == 1 ? numbers : reshape(numbers, {groups, 1, columns})});
    if (!can_replace(inputs[0], *inputs[1].constant(), scaled.constant())) return {};
    inputs[1] = scaled;
  }
  if (layer.has_bias) {
    const Tensor* before = inputs[2].constant();
    inputs[2] = elementwise(step.op, {inputs[2], numbers});
    // The sums might have brought the bias back into range. An infinite shift is a mask, and is meant.
    const bool is_mask = std::ranges::any_of(step.constant.elements<float>(), [](float x) { return std::isinf(x); });
    if (before != nullptr && !is_mask && any_lost(*before, *inputs[2].constant(), overflows)) return {};
  }
  return graph.add(layer, inputs)[0];
}

Value fold_step(Value result) {
  const std::optional<ChannelStep> step = as_channel_step(result);
  if (!step || step->x.uses() != 1) return {};
  Value sums = step->x;
  if (sums.from<Reshape>() != nullptr) {
    sums = sums.operand(0);
    if (sums.uses() != 1 || sums.rank() == 0 || (sums.dim(-1) != result.dim(-1) && step->constant.count() != 1))
      return {};
  }

  Value folded;
  if (const auto* layer = sums.from<Conv>()) {
    folded = absorb(*layer, sums.node->inputs, layer->groups, *step);
  } else if (const auto* product = sums.from<MatMul>(); product != nullptr && sums.operand(1).rank() == 2) {
    folded = absorb(*product, sums.node->inputs, 1, *step);
  }
  return folded ? reshape(folded, result.shape()) : Value{};
}

/// If `x` is a tensor whose spatial axes were padded with `filler`, gives that tensor and adds the padding to the
/// window.
Value take_padding(Window& window, Value x, double filler) {
  const auto* reordering = x.from<Transpose>();
  const Ints order = reordering != nullptr ? reordering->order : axis_range(0, x.rank());
  const Value padded = reordering != nullptr ? x.operand(0) : x;
  const auto* pad = padded.from<Pad>();
  if (pad == nullptr || pad->padding != Padding::constant || window.transposed) return {};
  const Tensor* constant = padded.operand(1).constant();
  const Value inner = transpose(padded.operand(0), order);
  if (constant == nullptr || constant->real(0) != filler || inner.dim(0) != x.dim(0) || inner.dim(-1) != x.dim(-1))
    return {};
  for (int64_t i = 0; i < window.rank(); ++i) window.axes[i].pad = window.axes[i].pad + pad->before[order[i + 1]];
  return inner;
}

Value fold_padding(Value result) {
  Values inputs = result.node->inputs;
  if (const auto* layer = result.from<Conv>()) {
    Conv padded = *layer;
    inputs[0] = take_padding(padded.window, inputs[0], 0);
    return inputs[0] ? result.graph().add(padded, inputs)[0] : Value{};
  }
  const auto* layer = result.from<Pool>();
  if (layer == nullptr || !layer->epilogue.empty() || layer->pooling == Pooling::arg_max) return {};
  Window window = layer->window;
  const Value inner = take_padding(window, inputs[0], layer->pooling == Pooling::max ? -HUGE_VAL : 0);
  if (!inner) return {};
  if (layer->pooling != Pooling::average) return pool(inner, layer->pooling, window);
  if (!layer->window.stays_inside(inputs[0].shape())) return {};
  return pool(inner, Pooling::sum, window) * (1 / static_cast<double>(window.tap_count()));
}

} // namespace

bool fold_linear(Graph& graph, const Options& /*options*/) {
  const bool padded = rewrite(graph, value_rule(fold_padding));
  return rewrite_repeatedly(graph, value_rule(fold_step)) || padded;
}

} // namespace ingot::translator
