// The two ways to quantise. Each is defined in the file of its name, and gives no model if it changes nothing.
#pragma once

#include "quantize/network.hpp"
#include "quantize/quantize.hpp"

namespace ingot::translator::quantizer {

/// Weights and activations, so that the layers compute in integers.
QuantizedModel quantize_layers(Network network, const Options& options, Samples samples, const Settings& settings);
QuantizedModel quantize_weights(Network network, const Options& options, Samples samples, const Settings& settings);

} // namespace ingot::translator::quantizer
