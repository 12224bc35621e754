// For microcontrollers, runs an LSTM or a GRU in integers if its input and both its matrices are quantised.
#include <cmath>
#include <unordered_map>

#include "ir/model.hpp"
#include "lower/layers/integer_recurrent.hpp"
#include "ops/elementwise/map_program.hpp"
#include "ops/indexing/view.hpp"
#include "passes/quantization/quantized_values.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

bool is_plain_cell(const Recurrent& layer) {
  if (layer.has_lengths || layer.cell == Cell::rnn || layer.cell == Cell::lstm_coupled) return false;
  if (layer.has_extra && layer.cell != Cell::gru_reset_after) return false;
  for (size_t i = 0; i < layer.activations.size(); ++i) {
    const MapProgram usual = trace_program([&](Value x) { return i == 0 ? sigmoid(x) : tanh(x); });
    if (to_string(layer.activations[i]) != to_string(usual)) return false;
  }
  return true;
}

/// The step of which all `weights` are int8 multiples, but for the rounding of floats.
std::optional<double> step_of(const std::vector<double>& weights) {
  const double largest = std::abs(std::ranges::max(weights, {}, [](double weight) { return std::abs(weight); }));
  if (largest == 0) return 0;
  for (int steps = 1; steps <= -INT8_MIN; ++steps) {
    const double step = largest / steps;
    const auto is_multiple = [&](double weight) { return std::abs(std::remainder(weight, step)) <= 0x1p-22 * largest; };
    if (std::ranges::all_of(weights, is_multiple)) return step;
  }
  return std::nullopt;
}

/// The float layer, which passes and streams know, has its recurrent weights dequantised.
std::optional<IntegerFilters> recurrent_filters(const Recurrent& layer, const Node& node) {
  const Tensor* matrix = node.inputs[1].constant();
  const Tensor* extra = layer.has_extra ? node.inputs[layer.extra_input()].constant() : nullptr;
  if (matrix == nullptr || matrix->count() == 0 || (layer.has_extra && extra == nullptr)) return std::nullopt;
  const int64_t units = matrix->sizes()[0];
  const int64_t rows = matrix->sizes()[1];
  IntegerFilters filters{Tensor(DType::i16, {rows, 1, units})};
  std::vector<double> weights(units);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < units; ++k) weights[k] = matrix->real(k * rows + row);
    const std::optional<double> step = step_of(weights);
    if (!step) return std::nullopt;
    for (int64_t k = 0; *step > 0 && k < units; ++k)
      filters.weights.set_integer(row * units + k, std::llround(weights[k] / *step));
    filters.scales.push_back(*step);
    filters.biases.push_back(extra != nullptr ? extra->real(row) : 0);
  }
  return filters;
}

/// The values that nothing but one Quantize reads, through views.
std::unordered_map<Value, Quantization, ValueHash> quantized_results(Graph& graph) {
  std::unordered_map<Value, Quantization, ValueHash> results;
  rewrite(graph, [&](Node& node) {
    const auto* quantize = node.as<Quantize>();
    if (quantize == nullptr || quantize->dtype != DType::i8) return std::nullopt;
    Value x = node.inputs[0];
    while (x.uses() == 1 && x.from<ViewPrimitive>() != nullptr) x = x.operand(0);
    if (x.uses() == 1 && state_multiplier(quantize->quantization.scale)) results.emplace(x, quantize->quantization);
    return std::nullopt;
  });
  return results;
}

std::optional<Values> in_integers(const Recurrent& float_layer, Node& node, std::optional<Quantization> result) {
  const Value projected = node.inputs[0];
  const auto* projection = projected.from<IntegerConv>();
  if (projection == nullptr || projection->window.rank() != 0 || !projection->input_zero ||
      projected.node->inputs.size() != projection->residual_input() || !is_plain_cell(float_layer))
    return std::nullopt;
  const std::optional<IntegerFilters> recurrent = recurrent_filters(float_layer, node);
  if (!recurrent) return std::nullopt;

  IntegerRecurrent layer(float_layer);
  layer.input_zero = *projection->input_zero;
  layer.keeps_steps = node.uses[0] > 0;
  layer.result = result;
  const Values states(node.inputs.begin() + 2, node.inputs.begin() + static_cast<int64_t>(float_layer.extra_input()));
  std::optional<Values> outputs =
      integer_recurrent(layer, projected.operand(0), filters_of(projected), *recurrent, states);
  if (!outputs) return std::nullopt;
  Value& steps = outputs->front();
  if (result) steps = node.graph->add(Dequantize(*result), {steps})[0];
  if (!layer.keeps_steps) steps = {};
  return outputs;
}

Value without_round_trip(Value x) {
  const auto* quantize = x.from<Quantize>();
  const auto source = quantize != nullptr && x.dtype() == DType::i8 ? quantized_behind(x.operand(0)) : std::nullopt;
  return source && source->quantization == quantize->quantization ? source->values : Value{};
}

} // namespace

bool integer_recurrences(Model& model, const Options& options) {
  Graph& graph = *model.graph;
  const Target target = target_of(options);
  if (target.integer_kernels != IntegerKernels::micro || !target.knows_weights) return false;
  const auto results = quantized_results(graph);
  const bool changed = rewrite(graph, [&](Node& node) -> std::optional<Values> {
    const auto* layer = node.as<Recurrent>();
    if (layer == nullptr) return std::nullopt;
    const auto result = results.find(node.output(0));
    auto outputs = in_integers(*layer, node, result != results.end() ? std::optional(result->second) : std::nullopt);
    if (outputs) note_integers(model, node);
    return outputs;
  });
  if (changed) rewrite(graph, value_rule(without_round_trip));
  return changed;
}

} // namespace ingot::translator
