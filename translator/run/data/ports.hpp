// Between data as users give it and the values of a model's graph.
#pragma once

#include "frontend/onnx/file/stored_values.hpp"
#include "ir/model.hpp"

namespace ingot::translator {

/// A tensor for each of the graph's inputs, and the run-time sizes that their shapes give.
struct BoundInputs {
  std::vector<Tensor> tensors;
  Bindings sizes;
};

/// Refuses inputs that are missing or do not fit. State without data is as after a reset.
BoundInputs bind_inputs(const Model& model, const NamedTensors& inputs);

/// `values` are the graph's outputs. `sizes` are those of the inputs.
NamedTensors name_outputs(const Model& model, const std::vector<Tensor>& values, const Bindings& sizes);

/// The names of the outputs, in order and each once.
std::vector<std::string> output_names(const Model& model);

/// The keys in `tensors` of the parts of one input or output.
std::vector<std::string> keys_of(const std::string& name, const NamedTensors& tensors);

/// Seeded values for all inputs. Each run-time size lies at `fraction` of its range. A streamed model gets a clip.
NamedTensors random_inputs(const Model& model, uint64_t seed, double fraction = 1);

} // namespace ingot::translator
