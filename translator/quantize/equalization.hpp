// Evens out the ranges of an activation's channels, which share one scale, by moving factors into the weights.
#pragma once

#include "quantize/quantizable_graph.hpp"
#include "quantize/statistics.hpp"

namespace ingot::translator::quantizer {

/// An activation's channels are divided by these factors, and the weights that read them are multiplied.
struct Equalization {
  PerChannel factors{};
  /// The activations that have the same factors, because the steps between them pass those on. The layers that write
  /// them divide for free. If there are none, a float step writes the activation, and it takes a Mul.
  std::vector<size_t> group{};
};

/// One for each activation.
std::vector<Equalization> equalize(const QuantizableGraph& graph, const std::vector<ChannelStatistics>& statistics);

} // namespace ingot::translator::quantizer
