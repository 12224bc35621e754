// Brings a network's layers into the form in which they are quantised, without changing what it computes.
#pragma once

#include "quantize/filters.hpp"
#include "quantize/use_def.hpp"

namespace ingot::translator::quantizer {

/// Makes constants of the float tensors that exporters compute from other constants, such as transposed weights.
void fold_constants(Network& network);

/// A node with constant weights and a bias for each output, which no other node reads.
struct Layer {
  std::string weights;
  /// That of a MatMul is added by the only node that reads the product.
  std::string bias;
  Filters filters;
  /// Of its input and its output alike.
  int64_t channel_axis;
};

/// Folds batch normalisation and other constant factors and shifts into the layers before them. Gives the layers by
/// the names of their weights.
std::map<std::string, Layer> fold_into_layers(Network& network, const Options& options, const InferredShapes& inferred);

} // namespace ingot::translator::quantizer
