// Which steps compute in integers and which tensors are quantised, once it is chosen which steps may.
#pragma once

#include "quantize/quantizable_graph.hpp"

namespace ingot::translator::quantizer {

/// For each step, whether it may compute in integers.
using Choice = std::vector<bool>;

struct Placement {
  std::vector<bool> is_integer; ///< For each step.
  /// For each activation that is quantised, the one whose scale and zero point it has. If that is another, quantising
  /// it adds no error.
  std::vector<std::optional<size_t>> scale_source;

  bool is_written_in_integers(const Activation& activation) const {
    return activation.writer ? is_integer[*activation.writer] : activation.is_port && !activation.node;
  }
};

/// A tensor is quantised only on its way to an integer layer or an int8 output. So float outputs keep their precision,
/// and steps between float ones convert nothing.
Placement place(const QuantizableGraph& graph, const Choice& choice);

} // namespace ingot::translator::quantizer
