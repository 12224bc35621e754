#include "frontend/onnx/file/external_files.hpp"

#include <algorithm>

#include <onnx/onnx_pb.h>

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

struct Collector {
  std::vector<const std::string*> locations;

  template <class Message> void visit(const google::protobuf::RepeatedPtrField<Message>& messages) {
    for (const Message& message : messages) visit(message);
  }
  void visit(const onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") locations.push_back(&entry.value());
    }
  }
  void visit(const onnx::SparseTensorProto& tensor) {
    visit(tensor.values());
    visit(tensor.indices());
  }
  void visit(const onnx::AttributeProto& attribute) {
    visit(attribute.t());
    visit(attribute.sparse_tensor());
    visit(attribute.g());
  }
  void visit(const onnx::NodeProto& node) { visit(node.attribute()); }
  void visit(const onnx::FunctionProto& function) {
    visit(function.attribute_proto());
    visit(function.node());
  }
  void visit(const onnx::GraphProto& graph) {
    visit(graph.initializer());
    visit(graph.sparse_initializer());
    visit(graph.node());
  }
};

std::vector<const std::string*> locations_in(const onnx::ModelProto& proto) {
  Collector collector;
  collector.visit(proto.graph());
  collector.visit(proto.functions());
  return collector.locations;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  const fs::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

/// Where Hugging Face's cache keeps the contents of the files in `folder`. HUB/REPOSITORY/snapshots links to
/// HUB/REPOSITORY/blobs, which may link on to HUB/blobs. A marker tells that store from any other folder of its name.
std::vector<fs::path> blob_stores(const fs::path& folder) {
  std::vector<fs::path> stores;
  for (fs::path part = folder; part.has_relative_path(); part = part.parent_path()) {
    if (part.filename() != "snapshots" && part.filename() != "blobs") continue;
    const fs::path repository = part.parent_path();
    const bool is_repository = repository.filename().string().find("--") != std::string::npos;
    if (is_repository) stores.push_back(repository / "blobs");
    const fs::path shared = (is_repository ? repository.parent_path() : repository) / "blobs";
    std::error_code unreadable;
    if (fs::exists(shared / ".huggingface-shared-blobs", unreadable)) stores.push_back(fs::canonical(shared));
  }
  return stores;
}

} // namespace

std::set<fs::path> external_files(const Source& source) {
  std::set<fs::path> files;
  for (const std::string* location : locations_in(*source.proto)) {
    files.insert(source.path.parent_path() / fs::path(*location).lexically_normal());
  }
  return files;
}

fs::path find_external_file(const std::string& location, const fs::path& model) {
  if (model.empty()) fail("its data is in the file {}; load that into the model first", quoted_name(location));
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  const fs::path named = (folder / location).lexically_normal();
  std::error_code error;
  const fs::path file = fs::weakly_canonical(named, error);
  // Download caches hold the model and its data as links into another folder.
  const fs::path homes[] = {folder, fs::weakly_canonical(model).parent_path()};
  const auto holds_file = [&](const fs::path& place) { return lies_in(file, place); };
  const auto keeps_file = [&](const fs::path& home) {
    return holds_file(home) || std::ranges::any_of(blob_stores(home), holds_file);
  };
  if (!lies_in(named, folder) || std::ranges::none_of(homes, keeps_file)) {
    fail("its data file {} lies outside the model's folder; save the model with its data beside it",
         quoted_name(location));
  }
  if (!fs::is_regular_file(file, error))
    fail("its data file {} is missing; copy it next to the model", quoted_name(location));
  return file;
}

void resolve_external_files(onnx::ModelProto& proto, const fs::path& model) {
  for (const std::string* location : locations_in(proto)) {
    *const_cast<std::string*>(location) = find_external_file(*location, model).relative_path().generic_string();
  }
}

} // namespace ingot::translator
