// The values in an ONNX model that training may change, taken out of it and put back in.
#pragma once

#include "frontend/onnx/file/source.hpp"

namespace onnx {
class TensorProto;
}

namespace ingot::translator {

/// An initialiser, the tensor of an attribute, or a list of an attribute that holds parameters, as those of trees do.
struct ModelTensor {
  std::string name;
  Tensor values;
};

struct ModelTensors {
  /// A hash of the rest of the graph. Names and shapes play no part.
  uint64_t architecture = 0;
  /// In the order of their first use, so that they correspond in any two models of one architecture.
  std::vector<ModelTensor> tensors;
};

ModelTensors model_tensors(const Source& source);

/// The model with other values, which must be those of its architecture.
Source with_tensors(const Source& source, const std::vector<ModelTensor>& tensors);
/// Writes that model to `path`, and its large tensors to a file beside it.
void save_with_tensors(const Source& source, const std::vector<ModelTensor>& tensors,
                       const std::filesystem::path& path);

/// Makes `proto` hold these values itself.
void store_values(onnx::TensorProto& proto, const Tensor& values);

/// As the second part of a weight file.
std::string serialize(const ModelTensors& model);
ModelTensors parse_model_tensors(std::string_view bytes);

} // namespace ingot::translator
