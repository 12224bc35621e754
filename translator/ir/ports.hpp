// Adding inputs, outputs and state to a model, as importers and passes do. Ports that it has keep their positions.
#pragma once

#include "ir/model.hpp"

namespace ingot::translator {

/// Each gives the position of the new port.
size_t add_input(Model& model, Port port);
size_t add_output(Model& model, Port port, Value value);

/// Makes an input into state, which holds `next` in the following run.
void carry(Model& model, size_t input, Value next);

} // namespace ingot::translator
