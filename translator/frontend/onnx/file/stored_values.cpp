#include "frontend/onnx/file/stored_values.hpp"

// The generated header needs macros that this one defines.
#include <onnx/onnx_pb.h>

#include <onnx/onnx-data.pb.h>

#include "support/error.hpp"
#include "support/messages.hpp"

namespace ingot::translator {
namespace {

template <class Message> Message parse(std::string_view bytes) {
  Message message;
  if (!parse_message(message, bytes)) fail("it is no {}", std::string(message.GetTypeName()));
  return message;
}

Tensor to_tensor(const onnx::TensorProto& proto) { return parse_tensor_proto(proto.SerializeAsString()); }

NamedTensors spread(const std::string& name, const onnx::SequenceProto& sequence) {
  NamedTensors parts = {{length_key(name), Tensor::scalar(sequence.tensor_values_size(), DType::i64)}};
  for (int i = 0; i < sequence.tensor_values_size(); ++i)
    parts[element_key(name, i)] = to_tensor(sequence.tensor_values(i));
  return parts;
}

NamedTensors spread(const std::string& name, const onnx::OptionalProto& optional) {
  NamedTensors parts;
  if (optional.has_tensor_value()) parts[name] = to_tensor(optional.tensor_value());
  if (optional.has_sequence_value()) parts = spread(name, optional.sequence_value());
  const bool is_present = !parts.empty();
  parts[presence_key(name)] = Tensor::scalar(is_present ? 1 : 0, DType::boolean);
  return parts;
}

} // namespace

std::optional<NamedTensors> parse_container_proto(const Source& source, const std::string& name,
                                                  std::string_view bytes) {
  const onnx::GraphProto& graph = source.proto->graph();
  for (const auto* ports : {&graph.input(), &graph.output()}) {
    for (const onnx::ValueInfoProto& port : *ports) {
      if (port.name() != name) continue;
      if (port.type().has_optional_type()) return spread(name, parse<onnx::OptionalProto>(bytes));
      // A sequence of maps is ZipMap's, which gives a tensor here.
      if (port.type().has_sequence_type() && !port.type().sequence_type().elem_type().has_map_type()) {
        return spread(name, parse<onnx::SequenceProto>(bytes));
      }
    }
  }
  return std::nullopt;
}

} // namespace ingot::translator
