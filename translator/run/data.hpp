// Inputs and expected outputs in files, and what they say about how to translate their model.
#pragma once

#include <filesystem>

#include "import/import.hpp"

namespace ingot::translator {

using NamedTensors = std::map<std::string, Tensor>;

struct DataSet {
  NamedTensors inputs;
  NamedTensors outputs;
};

/// Reads a .npy file or an ONNX TensorProto, and converts it to `dtype` if that is given.
Tensor read_tensor(const std::filesystem::path& path, std::optional<DType> dtype);

/// The inputs in the order in which files are numbered: those of --input, or else the model's own.
std::vector<Declaration> numbered_inputs(const Source& source, const Options& options);

/// Reads input_N, or files named after the inputs, as .pb or .npy.
NamedTensors read_inputs_in(const std::filesystem::path& folder, const Source& source, const Options& options);
/// The same, and the outputs likewise.
DataSet read_data_set(const std::filesystem::path& folder, const Source& source, const Options& options);

/// The test_data_set_N folders in `folder`, in order.
std::vector<std::filesystem::path> data_set_folders(const std::filesystem::path& folder);

/// Fixes each dimension that neither the file nor the options do at its size in `inputs`.
Options with_shapes_of(const NamedTensors& inputs, const Source& source, Options options);

/// Imports the model. An input that has to be constant is taken from `inputs` and added to `options`.
Model import_binding_constants(const Source& source, const NamedTensors& inputs, Options& options);

/// Seeded values for all inputs. Each run-time size lies at `fraction` of its range.
NamedTensors random_inputs(const Model& model, uint64_t seed, double fraction = 1);

/// The tensors in the order of the model's inputs, and the run-time sizes that their shapes give.
struct BoundInputs {
  std::vector<Tensor> tensors;
  Bindings sizes;
};

/// Refuses inputs that are missing or do not fit.
BoundInputs bind_inputs(const Model& model, const NamedTensors& inputs);

} // namespace ingot::translator
