// An ONNX model as it was read, before any choice is made about it.
#pragma once

#include <filesystem>

#include "ir/tensor.hpp"

namespace onnx {
class ModelProto;
}

namespace ingot::translator {

struct Source {
  std::shared_ptr<const onnx::ModelProto> proto;
  /// External data is looked for beside it. Empty for a model that came from no file.
  std::filesystem::path path;
};

Source load_source(const std::filesystem::path& path);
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
