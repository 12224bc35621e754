#include <onnx/onnx_pb.h>

#include "quantize/quantize.hpp"
#include "support/files.hpp"

namespace ingot::translator::quantizer {

int64_t write_model(const Source& model, const std::filesystem::path& path) {
  constexpr size_t largest_message = INT32_MAX;
  if (model.proto->ByteSizeLong() < largest_message) {
    const std::string bytes = model.proto->SerializeAsString();
    write_file(path, bytes);
    return std::ssize(bytes);
  }
  // Shape inference cannot read external data, so small tensors stay in the model.
  constexpr size_t least_external = 1024;
  constexpr size_t alignment = 64;
  const std::filesystem::path data_path = path.string() + ".data";
  onnx::ModelProto proto = *model.proto;
  std::string data;
  for (onnx::TensorProto& tensor : *proto.mutable_graph()->mutable_initializer()) {
    if (tensor.raw_data().size() < least_external) continue;
    data.resize((data.size() + alignment - 1) / alignment * alignment);
    const auto add_entry = [&](const std::string& key, const std::string& value) {
      onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    add_entry("location", data_path.filename().string());
    add_entry("offset", std::to_string(data.size()));
    add_entry("length", std::to_string(tensor.raw_data().size()));
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    data += *std::unique_ptr<std::string>(tensor.release_raw_data());
  }
  const std::string bytes = proto.SerializeAsString();
  std::vector<FileToWrite> files = {{path, bytes}};
  if (!data.empty()) files.push_back({data_path, data});
  write_files(files);
  return std::ssize(bytes) + std::ssize(data);
}

} // namespace ingot::translator::quantizer
