// An ONNX model as it was read, before any choice is made about it.
#pragma once

#include <filesystem>

#include "frontend/tflite/read.hpp"

namespace ingot::translator {

struct Source {
  std::shared_ptr<const onnx::ModelProto> proto;
  /// External data is looked for beside it. Empty for a model that came from no file.
  std::filesystem::path path;
  PortFacts ports{};
};

/// Reads an ONNX file, or a .tflite file as one. `signature` chooses among the subgraphs of the latter.
Source load_source(const std::filesystem::path& path, const std::string& signature = "");
/// ONNX's text syntax.
Source parse_source(const std::string& text);

/// A size, or else perhaps a name.
struct DeclaredExtent {
  std::optional<int64_t> size;
  std::string name;
};

/// What the file says of a tensor, which may be incomplete or wrong.
struct Declaration {
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<DeclaredExtent>> shape;
};

/// Without the weights that older files list as inputs.
std::vector<Declaration> declared_inputs(const Source& source);
std::vector<Declaration> declared_outputs(const Source& source);

/// Reads a serialised TensorProto.
Tensor parse_tensor_proto(std::string_view bytes);

} // namespace ingot::translator
