// Inputs and expected outputs in files, and what they say about how to translate their model.
#pragma once

#include <filesystem>

#include "import/import.hpp"
#include "run/ports.hpp"

namespace ingot::translator {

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

} // namespace ingot::translator
