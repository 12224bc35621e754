// What verify needs to know of an ONNX file: its nodes by name alone, for cutting it short, and its precision.
#pragma once

#include "frontend/onnx/file/source.hpp"

namespace ingot::translator {

struct NodeOutline {
  std::string name;
  std::string op;
  /// With the outer tensors that its bodies read.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// The main graph's nodes that depend on an input, each after those that it reads from.
std::vector<NodeOutline> outline(const Source& source);

/// With the weights that are listed as inputs, and so may be given other values.
std::vector<std::string> all_input_names(const Source& source);

/// float16 or bfloat16 if the model has such tensors, and the coarser if it has both.
std::optional<DType> half_type(const Source& source);

} // namespace ingot::translator
