#include "quantize/equalization.hpp"

namespace ingot::translator::quantizer {
namespace {

/// Activations that must have the same factors.
struct Group {
  std::vector<size_t> members;
  /// The layers that read them.
  std::vector<const Step*> layers{};
  /// Whether all that read them can take the factors, and whether all that write them can.
  bool readers_adapt = true;
  bool writers_adapt = true;
};

Group group_around(const QuantizableGraph& graph, size_t first) {
  Group group{{first}};
  bool has_ceiling = false;
  bool has_sum = false;
  const auto join_through = [&](const Step& step) {
    has_sum = has_sum || step.kind == Step::Kind::sum;
    std::vector<size_t> ends = step.inputs;
    ends.push_back(step.output);
    for (const size_t end : ends) {
      if (std::ranges::count(group.members, end) == 0) group.members.push_back(end);
    }
  };
  for (size_t next = 0; next < group.members.size();) {
    const Activation& activation = graph.activations[group.members[next++]];
    const Step* writer = activation.writer ? &graph.steps[*activation.writer] : nullptr;
    if (writer == nullptr || !writer->passes_factors || activation.has_other_readers) group.writers_adapt = false;
    if (writer != nullptr && writer->passes_factors && !writer->layer) join_through(*writer);
    has_ceiling = has_ceiling || (writer != nullptr && writer->has_ceiling);
    if (activation.is_port || !activation.channel_axis ||
        activation.channel_axis != graph.activations[first].channel_axis)
      group.readers_adapt = false;
    for (const size_t position : activation.readers) {
      const Step& reader = graph.steps[position];
      if (reader.layer) group.layers.push_back(&reader);
      if (!reader.layer && reader.passes_factors) join_through(reader);
      if (reader.layer ? !graph.knows_channels_of(reader) : !reader.passes_factors) group.readers_adapt = false;
    }
  }
  // A sum may exceed the ceiling, and its factors would then bring that down into the values.
  if (has_ceiling && has_sum) group.writers_adapt = false;
  return group;
}

/// The noise that rounding its input and its weights adds to a layer's sums, over their signal.
double noise_share(const Filters& original, const ChannelStatistics& input, const PerChannel& factors) {
  const Filters filters = original.scaled(factors, {});
  PerChannel variances = input.variances();
  for (int64_t c = 0; c < input.channels(); ++c) variances[c] /= std::pow(factor_at(factors, c), 2);
  struct Sums {
    double peak = 0;
    double squares = 0;
    double variance = 0;
    double signal = 0;
  };
  std::vector<Sums> outputs(filters.outputs());
  double total_signal = 0;
  filters.for_each_kernel([&](const Kernel& kernel) {
    Sums& sums = outputs[kernel.output];
    for (const double weight : kernel.taps) {
      sums.peak = std::max(sums.peak, std::abs(weight));
      sums.squares += weight * weight;
      sums.variance += variances[kernel.input];
      sums.signal += weight * weight * variances[kernel.input];
    }
  });
  for (const Sums& sums : outputs) total_signal += sums.signal;
  // Keeps outputs that are all but dead from deciding.
  const double least_signal = 0.01 * total_signal / double(outputs.size());
  const double input_step = input.range(factors).width() / 255;
  double share = 0;
  for (const Sums& sums : outputs) {
    const double noise = input_step * input_step * sums.squares + std::pow(sums.peak / INT8_MAX, 2) * sums.variance;
    share += noise / (sums.signal + least_signal);
  }
  return share / double(outputs.size());
}

/// Full strength is not tried, since it leaves no channel any room above what calibration saw.
PerChannel best_factors(const Group& group, const std::vector<ChannelStatistics>& statistics, double least_gain) {
  // A channel that was seen only a few times may have been small by chance.
  const double least_share = std::clamp(4 / std::sqrt(double(statistics[group.members[0]].rows())), 1.0 / 128, 1.0);
  PerChannel magnitudes(statistics[group.members[0]].channels());
  for (const size_t member : group.members) {
    if (!statistics[member].is_finite()) return {};
    for (int64_t c = 0; c < std::ssize(magnitudes); ++c)
      magnitudes[c] = std::max(magnitudes[c], statistics[member].range(c).magnitude());
  }
  const double largest = std::ranges::max(magnitudes);
  if (largest == 0) return {};
  const auto noise_with = [&](const PerChannel& factors) {
    double sum = 0;
    for (const Step* step : group.layers)
      sum += noise_share(step->layer.value().filters, statistics[step->inputs[0]], factors);
    return sum;
  };
  PerChannel best;
  double least = noise_with(best) / least_gain;
  for (const double strength : {0.5, 0.8}) {
    PerChannel factors = magnitudes;
    for (double& factor : factors) factor = std::pow(std::max(factor / largest, least_share), strength);
    if (const double noise = noise_with(factors); noise < least) std::tie(best, least) = std::pair(factors, noise);
  }
  return best;
}

} // namespace

std::vector<Equalization> equalize(const QuantizableGraph& graph, const std::vector<ChannelStatistics>& statistics) {
  // By how much the noise must fall.
  constexpr double least_free_gain = 1.1;
  constexpr double least_gain_for_a_mul = 1.5;
  std::vector<Equalization> result(graph.activations.size());
  std::set<size_t> seen;
  for (size_t first = 0; first < result.size(); ++first) {
    if (seen.contains(first)) continue;
    const Group group = group_around(graph, first);
    seen.insert(group.members.begin(), group.members.end());
    if (!group.readers_adapt) continue;
    if (group.writers_adapt) {
      const PerChannel factors = best_factors(group, statistics, least_free_gain);
      for (const size_t member : group.members) result[member] = {factors, group.members};
    } else if (group.members.size() == 1 && !graph.activations[first].writer) {
      result[first].factors = best_factors(group, statistics, least_gain_for_a_mul);
    }
  }
  return result;
}

} // namespace ingot::translator::quantizer
