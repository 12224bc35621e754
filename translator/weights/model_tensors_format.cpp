// A model's tensors as the second part of a weight file.
#include <cstring>

#include "frontend/onnx/file/proto.hpp"
#include "support/error.hpp"
#include "support/messages.hpp"
#include "weights/model_tensors.hpp"

namespace ingot::translator {
namespace {

void append_number(std::string& bytes, uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_block(std::string& bytes, std::string_view block) {
  append_number(bytes, block.size());
  bytes.append(block);
}

std::string_view take_listed(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) fail("its list of tensors is malformed");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

uint64_t take_number(std::string_view& rest) {
  uint64_t number = 0;
  std::memcpy(&number, take_listed(rest, sizeof number).data(), sizeof number);
  return number;
}

std::string_view take_block(std::string_view& rest) {
  const uint64_t size = take_number(rest);
  return take_listed(rest, size);
}

} // namespace

std::string serialize(const ModelTensors& model) {
  std::string bytes;
  append_number(bytes, model.architecture);
  for (const auto& [name, values] : model.tensors) {
    onnx::TensorProto proto;
    proto.set_name(name);
    store_values(proto, values);
    // Apart, since a protobuf message cannot pass 2 GB.
    const std::string raw_data = std::move(*proto.mutable_raw_data());
    proto.clear_raw_data();
    append_block(bytes, proto.SerializeAsString());
    append_block(bytes, raw_data);
  }
  return bytes;
}

ModelTensors parse_model_tensors(std::string_view bytes) {
  ModelTensors model{take_number(bytes), {}};
  while (!bytes.empty()) {
    onnx::TensorProto proto;
    if (!parse_message(proto, take_block(bytes))) fail("its list of tensors is malformed");
    proto.set_raw_data(std::string(take_block(bytes)));
    model.tensors.push_back({proto.name(), to_tensor(proto, {})});
  }
  return model;
}

} // namespace ingot::translator
