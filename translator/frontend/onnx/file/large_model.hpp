// Reads a large model without its weights, which would otherwise be in memory twice.
#pragma once

#include <filesystem>

#include <onnx/onnx_pb.h>

namespace ingot::translator {

/// The main graph's large weights become external data that lies in the model's own file. Null if that does not parse.
std::shared_ptr<onnx::ModelProto> parse_without_weights(const std::filesystem::path& path);

} // namespace ingot::translator
