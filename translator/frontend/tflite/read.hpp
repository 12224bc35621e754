// Reads a .tflite file as the ONNX graph that means the same, so that all that works on a model's file works on it too:
// cuts, weight files, quantising and the graph API.
#pragma once

#include "ir/model.hpp"
#include "options.hpp"

namespace onnx {
class ModelProto;
}

namespace ingot::translator {

/// What a .tflite file says of its ports, and an ONNX graph has no place for.
struct PortFacts {
  /// Each variable is one more input and output.
  std::vector<StatePair> variables;
  std::map<std::string, PortQuantization> scales;
};

struct TfliteModel {
  std::shared_ptr<const onnx::ModelProto> proto;
  PortFacts ports;
};

bool is_tflite(std::string_view bytes);

/// `signature` chooses the subgraph, and may be empty if the file offers no choice.
TfliteModel read_tflite(std::string_view bytes, const std::string& signature);

} // namespace ingot::translator
