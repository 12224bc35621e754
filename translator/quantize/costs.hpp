// Estimates of the time that a network takes with some of its steps in integers, in the cycles of target/conv_cost.hpp.
#pragma once

#include "quantize/placement.hpp"
#include "run/toolchain.hpp"

namespace ingot::translator::quantizer {

enum class Processor : uint8_t { without_dot_product, with_dot_product, microcontroller };

/// The one that the compiler's flags are for, unless the goal is size.
Processor processor_for(const Options& options, const Toolchain& toolchain);

class CostModel {
public:
  CostModel(const Network& network, const QuantizableGraph& graph, const InferredShapes& inferred, Processor processor);

  double cycles(const Placement& placement) const;
  double float_cycles() const;

private:
  struct StepCycles {
    double in_float;
    double in_integers;
  };

  StepCycles layer_cycles(const NodeProto& node, const Step& step) const;
  StepCycles other_cycles(const Step& step) const;

  const QuantizableGraph& graph_;
  Processor processor_;
  std::vector<StepCycles> steps_;
  /// Of the nodes outside the steps.
  double rest_ = 0;
};

} // namespace ingot::translator::quantizer
