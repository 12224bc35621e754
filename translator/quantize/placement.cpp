#include "quantize/placement.hpp"

namespace ingot::translator::quantizer {
namespace {

bool is_wanted(const Activation& activation, const Placement& placement) {
  return activation.is_port ||
         std::ranges::any_of(activation.readers, [&](size_t step) { return placement.is_integer[step]; });
}

/// Whether at least half of what it reads comes in integers. Padding takes them anyway, to merge into a convolution.
bool is_fed_integers(const QuantizableGraph& graph, const Step& step, const Placement& placement) {
  double balance = 0;
  for (const size_t input : step.inputs) {
    const Activation& activation = graph.activations[input];
    balance += placement.is_written_in_integers(activation) ? activation.elements : -activation.elements;
  }
  return balance >= 0 || step.kind == Step::Kind::pad;
}

} // namespace

Placement place(const QuantizableGraph& graph, const Choice& choice) {
  const auto& [steps, activations] = graph;
  Placement placement{choice, std::vector<std::optional<size_t>>(activations.size())};
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = steps.size(); i-- > 0;) {
      if (!placement.is_integer[i] || steps[i].has_weights()) continue;
      if (is_wanted(activations[steps[i].output], placement) && is_fed_integers(graph, steps[i], placement)) continue;
      placement.is_integer[i] = false;
      changed = true;
    }
  }

  for (size_t i = 0; i < activations.size(); ++i) {
    if (is_wanted(activations[i], placement)) placement.scale_source[i] = i;
  }
  for (size_t i = steps.size(); i-- > 0;) {
    if (!placement.is_integer[i] || steps[i].kind != Step::Kind::concat) continue;
    for (const size_t input : steps[i].inputs) {
      if (activations[input].readers.size() == 1 && !activations[input].has_other_readers)
        placement.scale_source[input] = placement.scale_source[steps[i].output];
    }
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    if (placement.is_integer[i] && steps[i].only_moves())
      placement.scale_source[steps[i].output] = placement.scale_source[steps[i].inputs[0]];
  }
  return placement;
}

} // namespace ingot::translator::quantizer
