#include "ir/ports.hpp"

namespace ingot::translator {

size_t add_input(Model& model, Port port) {
  model.graph->add_input(port.type);
  model.inputs.push_back(std::move(port));
  return model.inputs.size() - 1;
}

size_t add_output(Model& model, Port port, Value value) {
  Values outputs = model.graph->outputs();
  outputs.push_back(value);
  model.graph->set_outputs(std::move(outputs));
  model.outputs.push_back(std::move(port));
  return model.outputs.size() - 1;
}

void carry(Model& model, size_t input, Value next) {
  model.graph->carried.push_back({input, add_output(model, model.inputs[input], next)});
}

} // namespace ingot::translator
