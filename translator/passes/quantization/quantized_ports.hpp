// What quantisation means for a model's inputs and outputs.
#pragma once

#include "ir/model.hpp"

namespace ingot::translator {

/// Gives each port of 8-bit values its scale and zero point. It needs the graph as it was imported.
void describe_quantized_ports(Model& model);

/// Makes the inputs and outputs of 4 and 2 bits bytes that hold several elements, the first in the lowest bits.
void pack_narrow_ports(Model& model);

} // namespace ingot::translator
