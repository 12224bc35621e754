#include "quantize/search.hpp"

namespace ingot::translator::quantizer {

Search::Search(const QuantizableGraph& graph, const CostModel& costs, const Sensitivity& sensitivity, size_t parts)
    : graph_(graph), costs_(costs), sensitivity_(sensitivity), parts_(parts) {
  const size_t count = graph.steps.size();
  for (size_t length = 1; length < 2 * count; length = std::max(length + 1, length * 3 / 2)) {
    for (size_t first = 0; first < count; first += (length + 3) / 4)
      stretches_.emplace_back(first, std::min(first + length, count));
  }
  fastest_ = minimize(Choice(count, true), [&](const Placement& placement) { return costs.cycles(placement); });
}

Noise Search::noise_of(const Placement& placement) const {
  Noise sum(parts_);
  for (size_t i = 0; i < placement.scale_source.size(); ++i) {
    if (placement.scale_source[i] != i) continue;
    const Activation& activation = graph_.activations[i];
    // Float steps read a float tensor as it is, so the parts that only they lead to are spared.
    const bool is_for_all = activation.is_port || placement.is_written_in_integers(activation);
    for (size_t part = 0; part < parts_; ++part) {
      const auto passes_it_on = [&](size_t step) {
        return placement.is_integer[step] && sensitivity_.activations[graph_.steps[step].output][part] > least_noise;
      };
      if (is_for_all || std::ranges::any_of(activation.readers, passes_it_on))
        sum[part] += sensitivity_.activations[i][part];
    }
  }
  for (size_t i = 0; i < placement.is_integer.size(); ++i) {
    if (placement.is_integer[i]) std::ranges::transform(sum, sensitivity_.weights[i], sum.begin(), std::plus());
  }
  return sum;
}

Choice Search::minimize(Choice choice, const std::function<double(const Placement&)>& objective) const {
  constexpr int most_sweeps = 4;
  double least = objective(place(graph_, choice));
  bool improved = true;
  for (int sweep = 0; sweep < most_sweeps && std::exchange(improved, false); ++sweep) {
    for (const auto& [first, last] : stretches_) {
      for (const bool is_integer : {false, true}) {
        Choice other = choice;
        for (size_t i = first; i < last; ++i) other[i] = is_integer;
        if (other == choice) continue;
        if (const double value = objective(place(graph_, other)); value < least) {
          std::tie(choice, least) = std::pair(other, value);
          improved = true;
        }
      }
    }
  }
  return choice;
}

Choice Search::fastest_within(const Noise& allowance) const {
  const auto share_used = [&](const Placement& placement) {
    const Noise noise = noise_of(placement);
    double most = 0;
    for (size_t part = 0; part < parts_; ++part) most = std::max(most, noise[part] / allowance[part]);
    return most;
  };
  if (share_used(place(graph_, fastest_)) <= 1) return fastest_;

  // Error gets a price in time, which rises until the allowance is kept. What is left of that is then spent.
  constexpr double lowest_price = 1e-4;
  constexpr double price_step = 1.6;
  constexpr int most_prices = 24;
  const double all_float = costs_.float_cycles();
  Choice choice = fastest_;
  for (int i = 0; share_used(place(graph_, choice)) > 1; ++i) {
    if (i == most_prices) return Choice(choice.size(), false);
    const double price = all_float * lowest_price * std::pow(price_step, i);
    choice = minimize(choice, [&](const Placement& each) { return costs_.cycles(each) + price * share_used(each); });
  }
  return minimize(choice,
                  [&](const Placement& each) { return share_used(each) <= 1 ? costs_.cycles(each) : INFINITY; });
}

} // namespace ingot::translator::quantizer
