// Finds the fastest choice of integer steps whose predicted error is within a budget.
#pragma once

#include "quantize/calibration.hpp"
#include "quantize/costs.hpp"

namespace ingot::translator::quantizer {

class Search {
public:
  Search(const QuantizableGraph& graph, const CostModel& costs, const Sensitivity& sensitivity, size_t parts);

  Noise noise_of(const Placement& placement) const;
  /// Whatever its error.
  const Choice& fastest() const { return fastest_; }
  /// All float, if nothing is within the allowance of each part.
  Choice fastest_within(const Noise& allowance) const;

private:
  /// Switches stretches of steps for as long as that lowers the objective.
  Choice minimize(Choice choice, const std::function<double(const Placement&)>& objective) const;

  const QuantizableGraph& graph_;
  const CostModel& costs_;
  const Sensitivity& sensitivity_;
  size_t parts_;
  /// Conversions make a step cheaper among its like, so neighbours are also switched together.
  std::vector<std::pair<size_t, size_t>> stretches_;
  Choice fastest_;
};

} // namespace ingot::translator::quantizer
