#include "frontend/onnx/file/source.hpp"

#include <set>

#include <onnx/defs/parser.h>

#include "frontend/onnx/file/large_model.hpp"
#include "frontend/onnx/file/proto.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/messages.hpp"

namespace ingot::translator {
namespace {

std::string_view diagnose(std::string_view bytes) {
  const auto has_at = [&](size_t offset, std::string_view magic) {
    return bytes.size() >= offset && bytes.substr(offset).starts_with(magic);
  };
  if (bytes.empty()) return "it is empty; copy or export it again";
  if (has_at(0, "version https://git-lfs")) return "it is a Git LFS pointer; fetch the model with `git lfs pull`";
  if (has_at(4, "ORTM")) return "it looks like ONNX Runtime's own format; use the .onnx file that it was made from";
  if (has_at(0, "PK\x03\x04") && bytes.find("data.pkl") == std::string_view::npos)
    return "it looks like a zip archive; unpack it";
  if (has_at(0, "PK\x03\x04") || has_at(0, "\x80\x02"))
    return "it looks like a PyTorch checkpoint; export the model with torch.onnx.export";
  if (has_at(0, "\x80\x04") || has_at(0, "\x80\x05")) return "it looks like a Python pickle; export the model to ONNX";
  if (has_at(0, "\x89HDF"))
    return "it looks like a Keras HDF5 file; export it with model.export(path, format=\"onnx\")";
  if (has_at(0, "GGUF") || has_at(8, "{\""))
    return "it looks like bare weights (GGUF or safetensors); export the model to ONNX";
  if (has_at(0, "\x1f\x8b")) return "it is compressed with gzip; unpack it";
  if (has_at(0, "\x93NUMPY")) return "it is a NumPy array";
  if (has_at(0, "<"))
    return "it looks like a web page or other text; download the raw file, or name ONNX's text syntax .onnxtxt";
  return "it is cut short, damaged or in another format; copy or export it again";
}

Source tflite_source(const std::filesystem::path& path, std::string_view bytes, const std::string& signature) {
  try {
    auto [proto, ports] = read_tflite(bytes, signature);
    return {std::move(proto), path, std::move(ports)};
  } catch (const Error& error) {
    fail("cannot read {}: {}", path.string(), error.what());
  }
}

} // namespace

Source load_source(const std::filesystem::path& path, const std::string& signature) {
  constexpr uintmax_t large_bytes = 64 << 20;
  if (path.extension() == ".onnxtxt" || path.extension() == ".onnxtext")
    return {parse_source(read_file(path)).proto, path};
  std::error_code no_file;
  if (const uintmax_t size = std::filesystem::file_size(path, no_file);
      !no_file && size >= large_bytes && path.extension() != ".tflite") {
    if (auto proto = parse_without_weights(path)) return {std::move(proto), path};
  }
  const std::string bytes = read_file(path);
  if (is_tflite(bytes)) return tflite_source(path, bytes, signature);
  if (!signature.empty()) fail("--signature: {} is no .tflite file", path.string());
  auto proto = std::make_shared<onnx::ModelProto>();
  if (!proto->ParseFromString(bytes) || !proto->has_graph())
    fail("{} is not {} model: {}", path.string(), path.extension() == ".tflite" ? "a TFLite" : "an ONNX",
         diagnose(bytes));
  return {std::move(proto), path};
}

Source parse_source(const std::string& text) {
  auto proto = std::make_shared<onnx::ModelProto>();
  const auto status = onnx::OnnxParser::Parse(*proto, text.c_str());
  if (!status.IsOK()) fail("the model's text does not parse: {}", status.ErrorMessage());
  return {std::move(proto), {}};
}

std::vector<Declaration> declared_inputs(const Source& source) {
  const onnx::GraphProto& graph = source.proto->graph();
  std::set<std::string_view> weights;
  for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) weights.insert(tensor.values().name());
  std::vector<Declaration> inputs;
  for (const auto& input : graph.input()) {
    if (!weights.contains(input.name())) inputs.push_back(to_declaration(input));
  }
  return inputs;
}

std::vector<Declaration> declared_outputs(const Source& source) {
  std::vector<Declaration> outputs;
  for (const auto& output : source.proto->graph().output()) outputs.push_back(to_declaration(output));
  return outputs;
}

Tensor parse_tensor_proto(std::string_view bytes) {
  onnx::TensorProto proto;
  if (!parse_message(proto, bytes) || !proto.has_data_type()) fail("it is not an ONNX tensor");
  return to_tensor(proto, {});
}

} // namespace ingot::translator
