// Runs a chain of layers on images band by band. Each layer computes the rows that the next one asks for, and only the
// rows that a later window reads again are kept, so no work is done twice.
#pragma once

#include <span>

#include "ir/graph.hpp"

namespace ingot::translator {

/// Layers in the order in which they run. Nothing outside reads any result but the last.
using Chain = std::span<Node* const>;

/// Whether a layer can give a band of its output from a band of its input.
bool runs_in_bands(const Node& node);
/// Whether it averages a whole image, and so can take it in bands at the end of a chain.
bool sums_bands(const Node& node);
/// An average over a reshaped image as one over the image itself, for sums_bands() to see. Otherwise nothing.
Value averaged_in_two_axes(Value x);

/// Adds the chain's work to `graph`, in bands of about `band_bytes` but at least one row, and gives its result.
/// `operand` gives the values in `graph` for those that the chain reads from outside.
Value in_bands(Graph& graph, Chain chain, int64_t band_bytes, const std::function<Value(Value)>& operand);

} // namespace ingot::translator
