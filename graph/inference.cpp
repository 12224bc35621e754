// The types of an expression's results. ONNX's inference gives them, so that saved models agree with it. The importer
// adds the mistakes that ONNX overlooks, and the operators that it does not know.
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include "frontend/onnx/import.hpp"
#include "writer.hpp"

namespace ingot::graph {
namespace {

using detail::Node;
using detail::ValueType;

/// Shapes, axes and the like, whose values decide other shapes.
constexpr int64_t most_telling_elements = 64;
/// How far to follow the computation of such a value.
constexpr size_t most_telling_nodes = 64;

bool is_fixed(const ValueType& type) {
  return type.shape && std::ranges::all_of(*type.shape, [](const Extent& extent) { return extent.size.has_value(); });
}

bool is_small(const ValueType& type) {
  int64_t count = 1;
  for (const Extent& extent : type.shape.value_or(Shape{}))
    count *= std::min(extent.size.value_or(0), most_telling_elements + 1);
  return is_fixed(type) && type.shape.value().size() < 3 && count <= most_telling_elements;
}

/// The node as a model, together with what computes its shape operands.
struct Excerpt {
  std::shared_ptr<onnx::ModelProto> model;
  Vars inputs;

  explicit Excerpt(const Node& node) {
    const auto& call = *node.as<detail::OperatorCall>();
    ModelUnderway underway{call.domain.empty() ? call.opset : default_opset};
    Writer writer(underway);
    size_t followed = 0;
    const auto is_input = [&](const Var& x) {
      const Node& source = *VarAccess::node(x);
      const auto* producer = source.as<detail::OperatorCall>();
      const bool is_followed = producer != nullptr && producer->portable && producer->opset == underway.opset &&
                               x.dtype() == ElementType::int64 && followed < most_telling_nodes;
      if (is_small(VarAccess::type(x)) && (source.as<Array>() != nullptr || is_followed)) {
        followed += is_followed ? 1 : 0;
        return false;
      }
      inputs.push_back(x);
      writer.add_input(x, underway.fresh_name("input"));
      return true;
    };
    Vars operands = node.inputs;
    operands.insert(operands.end(), node.captures.begin(), node.captures.end());
    needed_values(operands, is_input);
    writer.write(operands);
    writer.add_untyped(node);
    model = std::make_shared<onnx::ModelProto>(underway.finish(std::move(writer.graph)));
  }
};

/// ONNX's messages start with their kind and the node, which say nothing new.
std::string without_preamble(std::string message) {
  for (const std::string_view preamble : {"Error] ", "(op_type:"}) {
    const size_t start = message.rfind(preamble);
    const size_t end = start == std::string::npos ? start : message.find(preamble.ends_with(':') ? "): " : "] ", start);
    if (end != std::string::npos) message.erase(0, message.find(' ', end) + 1);
  }
  return message;
}

void infer_with_onnx(onnx::ModelProto& model, bool strict) {
  try {
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(strict, strict ? 1 : 0, true));
  } catch (const std::runtime_error& error) {
    throw Error(without_preamble(error.what()));
  }
}

void verify(const detail::OperatorCall& call, const onnx::NodeProto& proto) {
  const auto& domains = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  if (!domains.contains(call.domain)) return;
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(call.name, call.opset, call.domain);
  if (schema == nullptr || schema->Deprecated() || call.opset > latest_opset(call.domain))
    fail("opset {} has no such operator", call.opset);
  schema->Verify(proto);
}

/// Fills the gaps in `types`. A mistake is certain only if all shapes are fixed.
void consult_importer(const onnx::ModelProto& model, const Vars& inputs, std::vector<ValueType>& types) {
  constexpr translator::SizeRange any_size{1, 1024};
  const bool all_fixed = std::ranges::all_of(inputs, [](const Var& x) { return is_fixed(VarAccess::type(x)); });
  const bool all_ranked = std::ranges::all_of(types, [](const ValueType& type) { return type.shape.has_value(); });
  if (all_ranked && !all_fixed) return;

  const std::set<std::string> names = dimension_names(inputs);
  translator::Options options;
  for (const std::string& name : names) {
    if (!name.empty()) options.dims[name] = any_size;
  }
  translator::Model imported;
  try {
    const std::shared_ptr<const onnx::ModelProto> borrowed(std::shared_ptr<void>(), &model);
    imported = translator::import_model({borrowed, {}}, options);
  } catch (const translator::StatusError& error) {
    const std::string_view message = error.what();
    if (all_fixed) fail("{}", message.substr(message.starts_with("node ") ? message.find("): ") + 3 : 0));
    return;
  } catch (const translator::Error&) {
    // What ingot cannot translate alone, such as a shape that is computed elsewhere, is still a valid expression.
    return;
  }
  // Sequences take several ports, and then the positions do not agree.
  if (std::ranges::any_of(types, [](const ValueType& type) { return !type.structure.empty(); })) return;

  for (size_t i = 0; i < types.size(); ++i) {
    const translator::Type& type = imported.outputs[i].type;
    if (!types[i].dtype) types[i].dtype = static_cast<ElementType>(type.dtype);
    if (!types[i].shape) types[i].shape.emplace(type.shape.size());
    Shape& shape = types[i].shape.value();
    for (size_t axis = 0; axis < std::min(shape.size(), type.shape.size()); ++axis) {
      const translator::Dim& dim = type.shape[axis];
      if (shape[axis] != Extent()) continue;
      if (dim.is_constant()) shape[axis] = dim.value();
      if (names.contains(to_string(dim))) shape[axis] = to_string(dim);
    }
  }
}

std::string describe_call(const std::string& name, const Vars& operands) {
  std::vector<std::string> types;
  for (const Var& x : operands) types.push_back(describe(x));
  return text("{}({})", name, join(types));
}

bool agree(const ValueType& given, const ValueType& declared) {
  const auto fits = [](const Extent& a, const Extent& b) { return !a.size || !b.size || a.size == b.size; };
  return given.dtype == declared.dtype &&
         (!given.shape || !declared.shape || std::ranges::equal(*given.shape, *declared.shape, fits));
}

std::vector<ValueType> model_output_types(const translator::Source& source, const Vars& arguments) {
  onnx::ModelProto model = self_contained(source);
  onnx::GraphProto& graph = *model.mutable_graph();
  const std::vector<onnx::ValueInfoProto*> inputs = true_inputs(graph);
  if (inputs.size() != arguments.size()) fail("it takes {} inputs", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueType declared = from_proto(inputs[i]->type(), {});
    if (!agree(VarAccess::type(arguments[i]), declared)) {
      fail("its input {} is {}{}", quoted_name(inputs[i]->name()),
           declared.dtype ? to_string(*declared.dtype) : "no tensor", declared.shape ? to_string(*declared.shape) : "");
    }
    *inputs[i]->mutable_type() = to_proto(VarAccess::type(arguments[i]));
  }

  // What the file says of its outputs is often wrong, or holds only for its own batch size.
  std::vector<ValueType> declared;
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
    declared.push_back(from_proto(output.type(), {}));
    if (output.type().has_tensor_type()) output.mutable_type()->mutable_tensor_type()->clear_shape();
  }
  infer_with_onnx(model, false);
  std::vector<ValueType> types;
  for (const auto& output : graph.output()) types.push_back(from_proto(output.type(), dimension_names(arguments)));
  if (!std::ranges::all_of(types, is_fixed)) consult_importer(model, arguments, types);
  for (size_t i = 0; i < types.size(); ++i) {
    if (!types[i].shape && declared[i].shape) types[i].shape.emplace(declared[i].shape.value().size());
  }
  return types;
}

} // namespace

int latest_opset(const std::string& domain) {
  const auto& domains = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  return domains.contains(domain) ? domains.at(domain).second : 1;
}

void infer_operator(Node& node) {
  const auto& call = *node.as<detail::OperatorCall>();
  explaining(describe_call(call.name, node.inputs), [&] {
    const Excerpt excerpt(node);
    const onnx::GraphProto& graph = excerpt.model->graph();
    verify(call, *graph.node().rbegin());
    infer_with_onnx(*excerpt.model, true);
    for (int i = 0; i < graph.output_size(); ++i)
      node.types[i] = from_proto(graph.output(i).type(), dimension_names(excerpt.inputs));
    consult_importer(*excerpt.model, excerpt.inputs, node.types);
    for (const ValueType& type : node.types) {
      if (!type.dtype && type.structure.empty())
        fail("the types of its results are not known; give them with typed_op");
    }
  });
}

Vars Model::call(const Vars& arguments) const {
  Node node{data_, arguments};
  const std::string name = data_->source.path.empty() ? "the model" : data_->source.path.string();
  explaining(describe_call(name, arguments), [&] { node.types = model_output_types(data_->source, arguments); });
  return VarAccess::outputs_of(std::move(node));
}

} // namespace ingot::graph
