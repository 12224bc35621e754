// A model as it is handed to another runtime, which is to judge ingot's outputs.
#pragma once

#include "frontend/onnx/file/source.hpp"

namespace ingot::translator {

/// The model as a file in which these tensors are outputs too, and external data is named from the root folder. Nodes
/// that ONNX Runtime would compute inexactly, or into something other than a tensor, are put in an equivalent form.
std::string serialize_for_reference(const Source& source, const std::vector<std::string>& outputs);

} // namespace ingot::translator
