// Quantises weights and activations: predicts the error of each choice, measures the best, and corrects the prediction.
#include "quantize/methods.hpp"
#include "quantize/qdq.hpp"
#include "quantize/search.hpp"

namespace ingot::translator::quantizer {
namespace {

/// The cost model is not exact, so a smaller gain might be a loss.
constexpr double least_speedup = 1.1;

/// The float inputs and outputs of the file itself, without state.
std::set<std::string> float_ports(const Network& network, const Options& options, const InferredShapes& inferred) {
  std::set<std::string> ports;
  for (const auto* list : {&network.shell.graph().input(), &network.shell.graph().output()}) {
    for (const onnx::ValueInfoProto& port : *list) {
      const auto type = inferred.types.find(port.name());
      if (type != inferred.types.end() && type->second.dtype == DType::f32) ports.insert(port.name());
    }
  }
  for (const auto& [output, input] : options.states) {
    ports.erase(output);
    ports.erase(input);
  }
  return ports;
}

/// Why a node that multiplies is in no step. Empty for any other node.
std::string obstacle_of(const Network& network, const NodeProto& node) {
  if (is_plain_recurrence(network, node)) return "its integer kernel is for microcontrollers, under --optimize size";
  if (is_one_of(node, {"LSTM", "GRU", "RNN"})) return "no integer kernel takes its cell or attributes";
  if (is_one_of(node, {"If", "Loop", "Scan"})) return "the layers in branches and loops are not quantised";
  if (!is_one_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "Attention"})) return "";
  return network.constant(input_of(node, 1)) == nullptr ? "it has no constant float32 weights"
                                                        : "no integer kernel takes its shape or attributes";
}

/// As many as take about as long as a few dozen runs of a large network.
size_t samples_for_sensitivity(const QuantizableGraph& graph, const CostModel& costs, size_t available) {
  constexpr double affordable_cycles = 2e10;
  constexpr double fewest = 2;
  constexpr double most = 64;
  const double cycles = costs.float_cycles() * double(graph.activations.size());
  return std::min(available, size_t(std::clamp(affordable_cycles / (cycles + 1), fewest, most)));
}

struct Candidate {
  Placement placement;
  QdqModel model;
  std::vector<OutputError> errors;
};

class LayerQuantizer {
public:
  LayerQuantizer(Network network, const Options& options, Samples samples, const Settings& settings)
      : network_(std::move(network)), options_(options), settings_(settings),
        budget_(settings.max_error.value_or(default_max_error)), inferred_(infer_shapes(network_, options)),
        graph_(find_quantizable(network_, options, inferred_,
                                settings.int8_ports ? float_ports(network_, options, inferred_)
                                                    : std::set<std::string>{})),
        costs_(network_, graph_, inferred_, processor_for(options, settings.toolchain)),
        validator_(network_, options, settings.toolchain, std::move(samples)) {}

  QuantizedModel run() {
    QuantizedModel outcome{.max_error = budget_,
                           .calibration_samples = validator_.calibration().size(),
                           .held_back_samples = validator_.held_back().size()};
    measure();
    keep_joined_outputs_in_float(outcome.notes);
    const Search search(graph_, costs_, sensitivity_, validator_.parts().size());
    const Placement fastest = place(graph_, search.fastest());
    const std::optional<Candidate> best = is_worth_trying(fastest) ? best_candidate(search) : std::nullopt;
    outcome.layers = describe_layers(best ? best->placement : place(graph_, Choice(graph_.steps.size())), fastest);
    if (best) {
      outcome.model = best->model.source;
      outcome.ports = best->model.ports;
      outcome.outputs = best->errors;
      if (options_.goal == Goal::speed) outcome.estimated_speedup = speedup_of(best->placement);
    } else if (graph_.steps.empty()) {
      outcome.why_unchanged = "it has no convolution or matrix product that can be quantised";
    } else if (!closest_miss_) {
      outcome.why_unchanged = "by the cost model, integers would not make it faster on this processor";
    } else {
      outcome.why_unchanged = "no choice of layers is both faster and within the budget: " + describe_miss();
    }
    if (!best && settings_.int8_ports)
      fail("--int8-io cannot keep the budget: {}; raise --max-error, or leave out --int8-io", describe_miss());
    return outcome;
  }

private:
  void measure() {
    settings_.on_step("Building the float model");
    InstrumentedModel instrumented(network_, graph_, options_, settings_.toolchain);
    settings_.on_step(text("Calibrating on {} samples", validator_.calibration().size()));
    calibration_ = calibrate(network_, graph_, instrumented, validator_);
    settings_.on_step(text("Measuring how sensitive each of {} tensors is", calibration_.size()));
    sensitivity_ = measure_sensitivity(graph_, calibration_, instrumented, validator_,
                                       samples_for_sensitivity(graph_, costs_, validator_.calibration().size()));
  }

  void keep_joined_outputs_in_float(std::vector<std::string>& notes) {
    for (Activation& activation : graph_.activations) {
      if (!activation.is_port || std::ranges::count(validator_.parts(), activation.name, &Part::output) < 2) continue;
      activation.is_port = false;
      notes.push_back(text("the output {} stays in float, since one scale would lose its small values among the large",
                           quoted_name(activation.name)));
    }
  }

  double speedup_of(const Placement& placement) const { return costs_.float_cycles() / costs_.cycles(placement); }

  bool is_worth_trying(const Placement& placement) const {
    return settings_.int8_ports || speedup_of(placement) >= least_speedup;
  }

  std::optional<Candidate> best_candidate(const Search& search) {
    constexpr int most_candidates = 6;
    // Another build takes long, so it must promise this much.
    constexpr double least_improvement = 1.04;
    // The share of the budget's square to aim at, which falls with each miss.
    double aim = 0.9;
    Noise allowance(validator_.parts().size(), aim * budget_ * budget_);
    std::optional<Candidate> best;
    std::vector<std::vector<bool>> tried;
    for (int number = 1; number <= most_candidates; ++number) {
      settings_.on_step("Choosing the layers");
      Placement placement = place(graph_, search.fastest_within(allowance));
      // The prediction may be too gloomy.
      if (number == 1 && !is_worth_trying(placement)) placement = place(graph_, search.fastest());
      if (!is_worth_trying(placement) || std::ranges::count(tried, placement.is_integer) > 0) break;
      if (best && speedup_of(placement) < least_improvement * speedup_of(best->placement)) break;
      tried.push_back(placement.is_integer);

      settings_.on_step(
          text("Building choice {} and running it on {} other samples", number, validator_.held_back().size()));
      Candidate candidate{placement, write_qdq(network_, graph_, calibration_, placement), {}};
      candidate.errors = validator_.errors_of(candidate.model.source, candidate.model.ports);
      const OutputError worst = worst_of(candidate.errors);
      if (worst.bound > budget_) {
        if (!closest_miss_ || worst.bound < closest_miss_->bound) closest_miss_ = worst;
        aim *= 0.85;
      }
      const Noise predicted = search.noise_of(placement);
      for (size_t part = 0; part < allowance.size(); ++part) {
        if (candidate.errors[part].bound > 0)
          allowance[part] = aim * predicted[part] * std::pow(budget_ / candidate.errors[part].bound, 2);
      }
      if (worst.bound <= budget_) best = std::move(candidate);
    }
    return best;
  }

  std::string describe_miss() const {
    const OutputError& miss = closest_miss_.value();
    return text("the closest had an error of {:.3g}% in {}, which may be {:.3g}% on other samples", 100 * miss.error,
                quoted_name(miss.name), 100 * miss.bound);
  }

  double error_alone(size_t position) const {
    const Step& step = graph_.steps[position];
    double worst = 0;
    for (size_t part = 0; part < validator_.parts().size(); ++part) {
      const double of_output =
          graph_.activations[step.output].readers.empty() ? 0 : sensitivity_.activations[step.output][part];
      worst = std::max(worst, sensitivity_.activations[step.inputs[0]][part] + sensitivity_.weights[position][part] +
                                  of_output);
    }
    return std::sqrt(worst);
  }

  std::vector<LayerOutcome> describe_layers(const Placement& chosen, const Placement& fastest) const {
    std::map<int, size_t> steps;
    for (size_t i = 0; i < graph_.steps.size(); ++i) {
      if (graph_.steps[i].has_weights()) steps[graph_.steps[i].nodes[0]] = i;
    }
    std::vector<LayerOutcome> layers;
    const UseDef use_def(network_, options_);
    for (const int position : use_def.selected()) {
      const NodeProto& node = network_.nodes[position];
      LayerOutcome layer{origin_of(node), Format::float32, obstacle_of(network_, node)};
      if (const auto step = steps.find(position); step != steps.end()) {
        layer.error = error_alone(step->second);
        layer.reason = fastest.is_integer[step->second] && is_worth_trying(fastest)
                           ? "its error costs more of the budget than its speed is worth"
                           : "it would not get faster";
        if (chosen.is_integer[step->second]) layer = {layer.origin, Format::int8, "", layer.error};
      }
      if (layer.error || !layer.reason.empty()) layers.push_back(layer);
    }
    return layers;
  }

  Network network_;
  const Options& options_;
  const Settings& settings_;
  double budget_;
  InferredShapes inferred_;
  QuantizableGraph graph_;
  CostModel costs_;
  Validator validator_;
  Calibration calibration_;
  Sensitivity sensitivity_;
  std::optional<OutputError> closest_miss_;
};

} // namespace

QuantizedModel quantize_layers(Network network, const Options& options, Samples samples, const Settings& settings) {
  return LayerQuantizer(std::move(network), options, std::move(samples), settings).run();
}

} // namespace ingot::translator::quantizer
