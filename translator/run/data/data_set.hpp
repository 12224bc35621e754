// Inputs and expected outputs in files, and what they say about how to translate their model.
#pragma once

#include <filesystem>

#include "frontend/onnx/import.hpp"
#include "run/data/ports.hpp"

namespace ingot::translator {

struct DataSet {
  NamedTensors inputs{};
  NamedTensors outputs{};
  /// Of the files that were not used.
  std::vector<std::string> notes{};
};

/// Reads a .npy file or an ONNX TensorProto, and converts it to `dtype` if that is given.
Tensor read_tensor(const std::filesystem::path& path, std::optional<DType> dtype);

/// The inputs in the order in which files are numbered: those of --input, or else the model's own.
std::vector<Declaration> numbered_inputs(const Source& source, const Options& options);

/// Reads input_N, or files named after the inputs, as .pb or .npy.
NamedTensors read_inputs_in(const std::filesystem::path& folder, const Source& source, const Options& options);
/// The same, and the outputs likewise. Refuses a folder with a file that may be an expected output, but is not read.
DataSet read_data_set(const std::filesystem::path& folder, const Source& source, const Options& options);

/// Whether the folder has input_0 or output_0.
bool has_numbered_data(const std::filesystem::path& folder);
/// Keeps this process from replacing the output_N of a folder that has input_0, or is a test_data_set_N.
void protect_expected_outputs(const std::filesystem::path& folder);
/// Keeps this process from replacing what may be an expected output in any folder, unless `run` wrote it.
void protect_foreign_outputs(const std::filesystem::path& folder, const Source& source, const Options& options);
/// The files that are read as expected outputs if the folder is given with --data.
std::vector<std::filesystem::path> expected_output_files(const std::filesystem::path& folder, const Source& source,
                                                         const Options& options);

/// The test_data_set_N folders in `folder`, in order.
std::vector<std::filesystem::path> data_set_folders(const std::filesystem::path& folder);

/// Fixes each dimension that neither the file nor the options do at its size in `inputs`.
Options with_shapes_of(const NamedTensors& inputs, const Source& source, Options options);

/// Imports the model. An input that has to be constant is taken from `inputs` and added to `options`.
Model import_binding_constants(const Source& source, const NamedTensors& inputs, Options& options);

} // namespace ingot::translator
