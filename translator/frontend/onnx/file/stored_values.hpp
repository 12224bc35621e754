// A model's inputs and outputs as data: tensors by name, with sequences and optional values spread over several names.
#pragma once

#include "frontend/onnx/file/source.hpp"

namespace ingot::translator {

using NamedTensors = std::map<std::string, Tensor>;

/// Holds a sequence's length, as an int64 scalar.
inline std::string length_key(const std::string& name) { return name + " (length)"; }
inline std::string element_key(const std::string& name, int64_t index) {
  return name + "[" + std::to_string(index) + "]";
}
/// Holds whether an optional value is there, as a bool scalar.
inline std::string presence_key(const std::string& name) { return name + " (present)"; }

/// Reads a SequenceProto or an OptionalProto. Gives nothing if the model declares neither under this name.
std::optional<NamedTensors> parse_container_proto(const Source& source, const std::string& name,
                                                  std::string_view bytes);

} // namespace ingot::translator
