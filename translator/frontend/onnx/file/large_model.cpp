#include "frontend/onnx/file/large_model.hpp"

#include <fstream>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

namespace ingot::translator {

namespace {

namespace io = google::protobuf::io;
using WireFormat = google::protobuf::internal::WireFormatLite;

/// Parses a message, but leaves each entry of one length-delimited field to read_field(length).
template <class Message, class ReadField>
bool merge_apart_from(io::CodedInputStream& in, Message& message, int field, const ReadField& read_field) {
  std::string others;
  {
    io::StringOutputStream stream(&others);
    io::CodedOutputStream out(&stream);
    while (const uint32_t tag = in.ReadTag()) {
      if (tag != WireFormat::MakeTag(field, WireFormat::WIRETYPE_LENGTH_DELIMITED)) {
        if (!WireFormat::SkipField(&in, tag, &out)) return false;
        continue;
      }
      int length = 0;
      if (!in.ReadVarintSizeAsInt(&length)) return false;
      const int64_t end = int64_t{in.CurrentPosition()} + length;
      const io::CodedInputStream::Limit outer = in.PushLimit(length);
      if (!read_field(length) || in.CurrentPosition() != end) return false;
      in.PopLimit(outer);
    }
  }
  return in.ConsumedEntireMessage() && message.MergeFromString(others);
}

bool read_weight(io::CodedInputStream& in, onnx::TensorProto& tensor, const std::string& file) {
  constexpr int fewest_external_bytes = 1 << 16;
  std::vector<std::pair<std::string, std::string>> place;
  const auto read_data = [&](int length) {
    if (length < fewest_external_bytes) return in.ReadString(tensor.mutable_raw_data(), length);
    place = {{"location", file}, {"offset", std::to_string(in.CurrentPosition())}, {"length", std::to_string(length)}};
    return in.Skip(length);
  };
  if (!merge_apart_from(in, tensor, onnx::TensorProto::kRawDataFieldNumber, read_data)) return false;
  if (place.empty() || tensor.data_location() == onnx::TensorProto::EXTERNAL) return true;
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  tensor.clear_external_data();
  for (const auto& [key, value] : place) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return true;
}

} // namespace

std::shared_ptr<onnx::ModelProto> parse_without_weights(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  io::IstreamInputStream stream(&file, 1 << 20);
  io::CodedInputStream in(&stream);
  auto model = std::make_shared<onnx::ModelProto>();
  const auto read_graph = [&](int /*length*/) {
    onnx::GraphProto& graph = *model->mutable_graph();
    return merge_apart_from(in, graph, onnx::GraphProto::kInitializerFieldNumber, [&](int /*length*/) {
      return read_weight(in, *graph.add_initializer(), path.filename().string());
    });
  };
  return merge_apart_from(in, *model, onnx::ModelProto::kGraphFieldNumber, read_graph) && model->has_graph() ? model
                                                                                                             : nullptr;
}

} // namespace ingot::translator
