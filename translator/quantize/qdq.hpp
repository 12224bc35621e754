// Writes a network with QuantizeLinear and DequantizeLinear around its integer steps.
#pragma once

#include "quantize/calibration.hpp"
#include "quantize/placement.hpp"

namespace ingot::translator::quantizer {

struct QdqModel {
  Source source;
  PortQuantizations ports;
};

QdqModel write_qdq(Network network, const QuantizableGraph& graph, const Calibration& calibration,
                   const Placement& placement);

} // namespace ingot::translator::quantizer
