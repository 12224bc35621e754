// ONNX's tensors and types as the translator's.
#pragma once

#include <onnx/onnx_pb.h>

#include "frontend/onnx/file/source.hpp"

namespace ingot::translator {

DType to_dtype(int64_t onnx_type);

/// External data is looked for beside `model`.
Tensor to_tensor(const onnx::TensorProto& proto, const std::filesystem::path& model);
Tensor to_tensor(const onnx::SparseTensorProto& proto, const std::filesystem::path& model);

/// For a sequence or an optional value, this describes its elements.
Declaration to_declaration(const onnx::ValueInfoProto& info);

/// "ai.onnx" is another name for the default domain, "".
std::string canonical_domain(const std::string& domain);

} // namespace ingot::translator
