// From ONNX to the graph of primitives.
#pragma once

#include "frontend/onnx/file/source.hpp"
#include "ir/model.hpp"
#include "options.hpp"

namespace ingot::translator {

/// An operand has to be known when translating, and depends on these inputs of the model.
struct NeedsConstant : Error {
  NeedsConstant(const std::string& message, std::vector<std::string> names)
      : Error(message), inputs(std::move(names)) {}
  std::vector<std::string> inputs;
};

/// Turns each pattern of --state into its pairs, takes the indices off the names of --output, and adds the outputs of
/// the states to those. (port_patterns.cpp)
Options with_patterns_expanded(const Source& source, Options options);

Model import_model(const Source& source, const Options& options);

} // namespace ingot::translator
