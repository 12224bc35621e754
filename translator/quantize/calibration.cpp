#include "quantize/calibration.hpp"

#include "ir/evaluator.hpp"

namespace ingot::translator::quantizer {
namespace {

/// Leaves out the ends of a range where a table's function is flat, as hard-swish is below -3.
Range responsive_part(const Network& network, const QuantizableGraph& graph, const Step& table, Range range) {
  constexpr int64_t points = 1024;
  const std::string& output = graph.activations[table.output].name;
  Network function;
  *function.shell.mutable_opset_import() = network.shell.opset_import();
  function.visible = {output};
  function.add_input(graph.activations[table.inputs[0]].name, {points});
  for (const int node : table.nodes) {
    for (const std::string& name : (*function.nodes.Add() = network.nodes[node]).input()) {
      if (const Tensor* constant = network.constant(name)) function.constants[name] = *constant;
    }
  }
  std::vector<double> xs(points);
  for (int64_t i = 0; i < points; ++i) xs[i] = range.lowest + range.width() * double(i) / (points - 1);
  const Model model = import_model(to_source(function), {.outputs = {output}});
  const Tensor result = evaluate(*model.graph, {Tensor::of_reals(xs)})[0];

  const std::span<const float> ys = result.elements<float>();
  const auto [lowest, highest] = std::ranges::minmax(ys);
  // A thirty-second of a step of the result.
  const float tolerance = (highest - lowest) / 8192;
  if (!std::isnormal(tolerance)) return range;
  int64_t first = 0;
  int64_t last = points - 1;
  while (first < last && std::abs(ys[first + 1] - ys.front()) <= tolerance) ++first;
  while (first < last && std::abs(ys[last - 1] - ys.back()) <= tolerance) --last;
  return {std::min(xs[first], 0.0), std::max(xs[last], 0.0)};
}

double sum_of(const PerChannel& numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

double rounding_variance(Quantization quantization) { return std::pow(quantization.scale, 2) / 12; }

/// Compares what rounding the weights does to a layer's sums with what rounding its input does, and its output.
Noise weight_noise(const QuantizableGraph& graph, const Step& step, const Calibration& calibration,
                   const std::vector<Noise>& measured) {
  // An error in a weight is the same at every pixel, so it outlasts pooling better than that of an activation.
  constexpr double coherence = 2;
  const CalibratedActivation& input = calibration[step.inputs[0]];
  const CalibratedActivation& output = calibration[step.output];
  const Filters filters =
      step.layer.value().filters.scaled(input.equalization.factors, reciprocals(output.equalization.factors));
  PerChannel variances = input.variances();
  if (!graph.knows_channels_of(step)) variances.assign(filters.inputs(), sum_of(variances) / double(variances.size()));
  const double of_weights = coherence * sum_of(variance_of_sums(round_to_int8(filters).errors, variances));
  const double of_input = input.nonzero_share * rounding_variance(input.quantization) *
                          sum_of(variance_of_sums(filters, PerChannel(filters.inputs(), 1)));
  const double of_output = double(filters.outputs()) * rounding_variance(output.quantization);

  Noise noise = measured[step.output];
  for (size_t part = 0; part < noise.size(); ++part) {
    const double per_variance = std::fmin(measured[step.inputs[0]][part] / of_input, noise[part] / of_output);
    noise[part] = std::fmax(of_weights * per_variance, 0);
  }
  return noise;
}

} // namespace

PerChannel CalibratedActivation::means() const {
  PerChannel result = statistics.means();
  for (int64_t c = 0; c < statistics.channels(); ++c) result[c] /= factor_at(equalization.factors, c);
  return result;
}

PerChannel CalibratedActivation::variances() const {
  PerChannel result = statistics.variances();
  for (int64_t c = 0; c < statistics.channels(); ++c) result[c] /= std::pow(factor_at(equalization.factors, c), 2);
  return result;
}

std::vector<ChannelStatistics> gather_statistics(const QuantizableGraph& graph, InstrumentedModel& instrumented,
                                                 Validator& validator) {
  std::vector<ChannelStatistics> statistics;
  for (const Activation& activation : graph.activations) statistics.emplace_back(activation.channels());
  validator.record(instrumented, [&](size_t activation, const Tensor& values) { statistics[activation].add(values); });
  return statistics;
}

Calibration calibrate(const Network& network, const QuantizableGraph& graph, InstrumentedModel& instrumented,
                      Validator& validator) {
  const std::vector<ChannelStatistics> statistics = gather_statistics(graph, instrumented, validator);
  const std::vector<Equalization> equalizations = equalize(graph, statistics);
  std::vector<Histogram> histograms(statistics.size());
  instrumented.observe(validator.calibration(), [&](size_t activation, const Tensor& values) {
    histograms[activation].add(values, equalizations[activation].factors);
  });

  Calibration calibration;
  for (size_t i = 0; i < statistics.size(); ++i) {
    const Activation& activation = graph.activations[i];
    Range limits = statistics[i].is_finite() ? statistics[i].range(equalizations[i].factors) : Range{};
    if (activation.readers.size() == 1 && !activation.has_other_readers && !activation.is_port) {
      const Step& reader = graph.steps[activation.readers[0]];
      if (reader.kind == Step::Kind::table) limits = responsive_part(network, graph, reader, limits);
    }
    calibration.push_back({statistics[i], equalizations[i], quantization_for(histograms[i].best_range(limits)),
                           histograms[i].nonzero_share()});
  }
  return calibration;
}

Sensitivity measure_sensitivity(const QuantizableGraph& graph, const Calibration& calibration,
                                InstrumentedModel& instrumented, const Validator& validator, size_t samples) {
  // An activation that is not finite has no range.
  constexpr double ruinous_noise = 1e6;
  Sensitivity sensitivity;
  for (size_t i = 0; i < calibration.size(); ++i) {
    Noise& noise = sensitivity.activations.emplace_back(validator.parts().size(), ruinous_noise);
    if (!calibration[i].statistics.is_finite()) continue;
    instrumented.round_only(i, calibration[i].quantization, calibration[i].equalization.factors);
    std::ranges::transform(validator.errors_of(instrumented, samples), noise.begin(),
                           [&](const OutputError& part) { return part.error * part.error + least_noise; });
  }
  for (const Step& step : graph.steps) {
    sensitivity.weights.push_back(step.layer ? weight_noise(graph, step, calibration, sensitivity.activations)
                                             : Noise(validator.parts().size()));
  }
  return sensitivity;
}

} // namespace ingot::translator::quantizer
