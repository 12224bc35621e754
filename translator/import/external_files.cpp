#include "import/external_files.hpp"

#include <onnx/onnx_pb.h>

namespace ingot::translator {
namespace {

struct Collector {
  std::filesystem::path folder;
  std::set<std::filesystem::path> files{};

  template <class Message> void visit(const google::protobuf::RepeatedPtrField<Message>& messages) {
    for (const Message& message : messages) visit(message);
  }
  void visit(const onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") files.insert(folder / entry.value());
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

} // namespace

std::set<std::filesystem::path> external_files(const Source& source) {
  Collector collector{source.path.parent_path()};
  collector.visit(source.proto->graph());
  collector.visit(source.proto->functions());
  return collector.files;
}

} // namespace ingot::translator
