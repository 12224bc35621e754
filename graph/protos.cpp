// Types and models, between our form and ONNX's.
#include <onnx/inliner/inliner.h>

#include "frontend/onnx/file/proto.hpp"
#include "weights/model_tensors.hpp"
#include "writer.hpp"

namespace ingot::graph {
namespace {

void embed(onnx::TensorProto& tensor, const std::filesystem::path& model) {
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
    translator::store_values(tensor, translator::to_tensor(tensor, model));
}

} // namespace

void embed_weights(onnx::GraphProto& graph, const std::filesystem::path& model) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) embed(tensor, model);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) embed(*attribute.mutable_t(), model);
      if (attribute.has_g()) embed_weights(*attribute.mutable_g(), model);
    }
  }
}

onnx::TypeProto to_proto(const detail::ValueType& type) {
  onnx::TypeProto proto;
  if (!type.dtype) {
    if (!proto.ParseFromString(type.structure)) fail("a type is damaged");
    return proto;
  }
  proto.mutable_tensor_type()->set_elem_type(static_cast<int>(*type.dtype));
  if (!type.shape) return proto;
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Extent& extent : *type.shape) {
    onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (!extent.name.empty()) dimension.set_dim_param(extent.name);
    if (extent.size) dimension.set_dim_value(*extent.size);
  }
  return proto;
}

detail::ValueType from_proto(const onnx::TypeProto& proto, const std::set<std::string>& known) {
  if (!proto.has_tensor_type()) return {.structure = proto.SerializeAsString()};
  const onnx::TypeProto::Tensor& tensor = proto.tensor_type();
  if (tensor.elem_type() == onnx::TensorProto::UNDEFINED) return {};
  detail::ValueType type{static_cast<ElementType>(tensor.elem_type())};
  if (!tensor.has_shape()) return type;
  Shape& shape = type.shape.emplace();
  for (const auto& dimension : tensor.shape().dim()) {
    shape.push_back(dimension.has_dim_value() && dimension.dim_value() >= 0 ? Extent(dimension.dim_value())
                    : known.contains(dimension.dim_param())                 ? Extent(dimension.dim_param())
                                                                            : Extent());
  }
  return type;
}

std::set<std::string> dimension_names(const Vars& values) {
  std::set<std::string> names;
  for (const Var& x : values) {
    for (const Extent& extent : VarAccess::type(x).shape.value_or(Shape{})) names.insert(extent.name);
  }
  return names;
}

onnx::ModelProto self_contained(const translator::Source& source) {
  onnx::ModelProto model = *source.proto;
  for (auto& imported : *model.mutable_opset_import())
    imported.set_domain(translator::canonical_domain(imported.domain()));
  if (model.functions_size() > 0) onnx::inliner::InlineLocalFunctions(model, true);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.clear_value_info();
  for (onnx::NodeProto& node : *graph.mutable_node()) node.set_domain(translator::canonical_domain(node.domain()));
  embed_weights(graph, source.path);
  return model;
}

std::vector<onnx::ValueInfoProto*> true_inputs(onnx::GraphProto& graph) {
  std::set<std::string_view> weights;
  for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
  std::vector<onnx::ValueInfoProto*> inputs;
  for (onnx::ValueInfoProto& input : *graph.mutable_input()) {
    if (!weights.contains(input.name())) inputs.push_back(&input);
  }
  return inputs;
}

std::optional<int> imported_opset(const onnx::ModelProto& model, const std::string& domain) {
  std::optional<int> opset;
  for (const auto& imported : model.opset_import()) {
    if (translator::canonical_domain(imported.domain()) == domain)
      opset = std::max(opset.value_or(0), static_cast<int>(imported.version()));
  }
  return opset;
}

} // namespace ingot::graph
