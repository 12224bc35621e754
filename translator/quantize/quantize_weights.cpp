// Narrows the weights alone. With samples it rounds them better, and measures the error.
#include "quantize/calibration.hpp"
#include "quantize/methods.hpp"
#include "run/data/tensors.hpp"

namespace ingot::translator::quantizer {
namespace {

/// What calibration knows of the layer that reads some weights.
struct LayerInput {
  ChannelStatistics statistics;
  /// Empty if it cannot be corrected.
  std::string bias;
};

struct Weights {
  std::string name;
  /// Without them, it has another layout than a layer's or an embedding's.
  std::optional<Filters> filters;
  LayerOutcome outcome;
  std::optional<LayerInput> input{};
};

/// Widens the format to one that the kernels keep narrow, and that saves room.
void fit_format(Weights& weights, const Tensor& tensor, const NodeProto& node) {
  constexpr int64_t fewest_for_int4 = 1024;
  constexpr float largest_float16 = 65504;
  LayerOutcome& outcome = weights.outcome;
  const auto widen_if = [&](bool condition, Format format, const char* reason) {
    if (condition && outcome.format < format) outcome = {outcome.origin, format, reason};
  };
  const std::optional<Filters>& filters = weights.filters;
  widen_if(!filters, Format::int8, "this table stays narrow only with one scale, which needs 8 bits");
  widen_if(filters && (filters->groups > 1 || filters->channels() < int4_block || tensor.count() <= fewest_for_int4),
           Format::int8, "it has too few channels for blocks of 4-bit weights");
  widen_if(!filters && op_of(node) != "Gather", Format::float16, "its kernel takes no integer weights");
  const float limit = outcome.format == Format::float16 ? largest_float16 : std::numeric_limits<float>::max();
  widen_if(!std::ranges::all_of(tensor.elements<float>(), [&](float weight) { return std::abs(weight) <= limit; }),
           Format::float32, "some of its weights are too large");
}

/// A table of embeddings is rounded as the weights of a product with an output for each row would be. So it stays equal
/// to those that are tied to it.
std::optional<Filters> rows_of(const Tensor& table, const NodeProto& gather) {
  constexpr int64_t shortest_row = 16;
  const bool has_rows =
      table.rank() == 2 && integer_attribute(gather, "axis", 0) == 0 && table.sizes()[1] >= shortest_row;
  return has_rows ? std::optional(Filters{table}) : std::nullopt;
}

std::vector<Weights> find_weights(const Network& network, const Options& options, Format format) {
  // Smaller tables are often of positions or thresholds, and save nothing.
  constexpr int64_t fewest_in_a_table = 1024;
  const UseDef use_def(network, options);
  std::vector<Weights> found;
  std::set<std::string> seen;
  const auto visit = [&](const NodeProto& node) {
    std::vector<int> operands;
    if (is_one_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"})) operands = {1};
    if (is_one_of(node, {"LSTM", "GRU", "RNN"})) operands = {1, 2};
    if (op_of(node) == "Gather") operands = {0};
    for (const int operand : operands) {
      const std::string name = input_of(node, operand);
      const Tensor* tensor = network.constant(name);
      if (tensor == nullptr || (operand == 0 && tensor->count() < fewest_in_a_table) || !seen.insert(name).second)
        continue;
      found.push_back(
          {name, operand == 0 ? rows_of(*tensor, node) : filters_of(network, node), {origin_of(node), format}});
      fit_format(found.back(), *tensor, node);
    }
  };
  for (const int position : use_def.selected()) visit_nested(network.nodes[position], visit);
  return found;
}

double sum_of_squares(const Tensor& tensor) {
  const std::span<const float> values = tensor.elements<float>();
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return sum + value * value; });
}

/// Gives the sum of the squares of the errors.
double store_as_float16(Network& network, const std::string& name) {
  const Tensor original = network.constants.extract(name).mapped();
  const Tensor narrow = convert(original, DType::f16);
  NodeProto& cast = network.add_node("Cast", {network.add_constant(name + "_float16", narrow)}, name + "_Cast");
  cast.set_output(0, name);
  set_attribute(cast, "to", int64_t(DType::f32));
  double squares = 0;
  for (int64_t i = 0; i < narrow.count(); ++i) squares += std::pow(narrow.real(i) - original.real(i), 2);
  return squares;
}

/// A channel that was quiet in calibration may not always be, so each counts a little.
PerChannel importance_of(const Weights& weights) {
  if (!weights.input) return PerChannel(weights.filters.value().inputs(), 1);
  PerChannel importance = weights.input->statistics.variances();
  const double mean = std::accumulate(importance.begin(), importance.end(), 0.0) / double(importance.size());
  for (double& each : importance) each = mean > 0 ? each / mean + 0.05 : 1;
  return importance;
}

/// Gives the sum of the squares of the errors.
double store_as_integers(Network& network, const Weights& weights) {
  const RoundedWeights rounded = !weights.filters ? round_table_to_int8(network.constants.at(weights.name))
                                 : weights.outcome.format == Format::int8
                                     ? round_to_int8(*weights.filters)
                                     : round_to_int4(*weights.filters, importance_of(weights));
  store_rounded(network, weights.name, rounded);
  if (weights.input && !weights.input->bias.empty()) {
    Tensor& bias = network.constants.at(weights.input->bias);
    PerChannel corrected = mean_of_sums(rounded.errors, weights.input->statistics.means());
    for (int64_t c = 0; c < bias.count(); ++c) corrected[c] = bias.real(c) - corrected[c];
    bias = Tensor::of_reals(corrected);
  }
  return sum_of_squares(rounded.errors.weights);
}

/// Notes the error of each.
Source with_narrow_weights(Network network, std::vector<Weights>& all) {
  for (Weights& weights : all) {
    const Format format = weights.outcome.format;
    if (format == Format::float32) continue;
    const double signal = sum_of_squares(network.constants.at(weights.name));
    const double noise =
        format == Format::float16 ? store_as_float16(network, weights.name) : store_as_integers(network, weights);
    weights.outcome.error = signal > 0 ? std::sqrt(noise / signal) : 0;
  }
  restore_half_ports(network);
  return to_source(network);
}

void add_layer_inputs(const QuantizableGraph& graph, const std::vector<ChannelStatistics>& statistics,
                      std::vector<Weights>& all) {
  for (const Step& step : graph.steps) {
    if (!step.layer || !graph.knows_channels_of(step) || !statistics[step.inputs[0]].is_finite()) continue;
    Weights& weights = *std::ranges::find(all, step.layer->weights, &Weights::name);
    if (weights.outcome.origin.op == "Gather") continue; // A table that a product reads too is rounded by rows.
    weights.input = LayerInput{statistics[step.inputs[0]], graph.can_correct_bias(step) ? step.layer->bias : ""};
  }
}

/// Widens the weights that have the most error for their size, until they make up `share` of the squares of all errors.
void widen_worst(const Network& network, std::vector<Weights>& all, double share) {
  const auto square_of = [](const Weights& weights) { return std::pow(weights.outcome.error.value_or(0), 2); };
  std::vector<Weights*> order;
  double left = 0;
  for (Weights& weights : all) {
    if (weights.outcome.format != Format::float32) order.push_back(&weights);
    left += share * square_of(weights);
  }
  std::ranges::stable_sort(order, std::greater(), [&](const Weights* weights) {
    return square_of(*weights) / double(network.constants.at(weights->name).count());
  });
  for (Weights* weights : order) {
    left -= square_of(*weights);
    LayerOutcome& outcome = weights->outcome;
    outcome = {outcome.origin, Format(int(outcome.format) + 1), "narrower weights would exceed the budget"};
    if (left < 0) break;
  }
}

} // namespace

QuantizedModel quantize_weights(Network network, const Options& options, Samples samples, const Settings& settings) {
  QuantizedModel outcome{.max_error = settings.max_error};
  std::optional<Validator> validator;
  const QuantizableGraph graph =
      samples.empty() ? QuantizableGraph{} : find_quantizable(network, options, infer_shapes(network, options), {});
  std::vector<Weights> all = find_weights(network, options, settings.weights_only.value());
  if (!samples.empty()) {
    validator.emplace(network, options, settings.toolchain, std::move(samples));
    outcome.calibration_samples = validator->calibration().size();
    outcome.held_back_samples = validator->held_back().size();
    settings.on_step("Building the float model");
    InstrumentedModel instrumented(network, graph, options, settings.toolchain);
    settings.on_step(text("Calibrating on {} samples", outcome.calibration_samples));
    add_layer_inputs(graph, gather_statistics(graph, instrumented, *validator), all);
  }

  const auto is_narrow = [](const Weights& weights) { return weights.outcome.format != Format::float32; };
  outcome.why_unchanged = "it has no weights that can be narrowed";
  while (std::ranges::any_of(all, is_narrow)) {
    settings.on_step("Rounding the weights");
    outcome.model = with_narrow_weights(network, all);
    outcome.why_unchanged.clear();
    if (!validator) break;
    settings.on_step(text("Building the result and running it on {} other samples", outcome.held_back_samples));
    outcome.outputs = validator->errors_of(outcome.model);
    const double excess = worst_of(outcome.outputs).bound / settings.max_error.value_or(INFINITY);
    if (excess <= 1) break;
    widen_worst(network, all, 1 - 0.7 / (excess * excess));
    outcome.outputs.clear();
    outcome.why_unchanged = "no narrower weights are within the budget";
  }
  for (const Weights& weights : all) outcome.layers.push_back(weights.outcome);
  return outcome;
}

} // namespace ingot::translator::quantizer
