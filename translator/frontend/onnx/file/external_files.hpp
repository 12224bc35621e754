// The files besides its own that a model is read from.
#pragma once

#include <set>

#include "frontend/onnx/file/source.hpp"

namespace ingot::translator {

/// As the model names them, whether or not they exist.
std::set<std::filesystem::path> external_files(const Source& source);

/// The real path of a file that `model` names. Refuses one that is missing, or that the model has no claim to.
std::filesystem::path find_external_file(const std::string& location, const std::filesystem::path& model);

/// Names each file by its real path from the root folder, for a reader that does not follow links.
void resolve_external_files(onnx::ModelProto& proto, const std::filesystem::path& model);

} // namespace ingot::translator
