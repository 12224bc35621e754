#include "writer.hpp"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>
#include <onnx/version_converter/convert.h>

namespace ingot::graph {
namespace {

using detail::Node;

constexpr const char* function_domain = "ingot.functions";

onnx::TensorProto tensor_proto(const Array& array, const std::string& name) {
  onnx::TensorProto tensor;
  tensor.set_name(name);
  tensor.set_data_type(static_cast<int>(array.dtype()));
  for (const int64_t size : array.sizes()) tensor.add_dims(size);
  for (const std::string& element : ArrayAccess::strings(array)) tensor.add_string_data(element);
  if (array.dtype() != ElementType::string) tensor.set_raw_data(ArrayAccess::bytes(array));
  return tensor;
}

/// The oldest file format that has the opset, so that the most programs can read the model.
int ir_version(int opset) {
  constexpr int first_with_functions = 8;
  int version = first_with_functions;
  for (const int first_opset : {19, 21, 23, 24, 25}) version += opset >= first_opset ? 1 : 0;
  return version;
}

template <class Proto> void import_opsets(Proto& proto, int opset, std::map<std::string, int> domains) {
  domains[""] = opset;
  for (const auto& [domain, version] : domains) {
    onnx::OperatorSetIdProto& imported = *proto.add_opset_import();
    imported.set_domain(domain);
    imported.set_version(version);
  }
}

void declare(onnx::ValueInfoProto& info, const std::string& name, const detail::ValueType& type) {
  info.set_name(name);
  *info.mutable_type() = to_proto(type);
}

/// Whether the node can go into a model of this opset as it is.
bool suits(const Node& node, int opset) {
  const auto& call = *node.as<detail::OperatorCall>();
  if (!call.domain.empty() || call.opset == opset) return true;
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(call.name, opset);
  if (schema == nullptr) fail("{} does not exist in opset {}", call.name, opset);
  const auto has_body = [](const Attribute& attribute) { return std::holds_alternative<Subgraph>(attribute.value); };
  return schema == onnx::OpSchemaRegistry::Schema(call.name, call.opset) ||
         (call.portable && std::ssize(node.inputs) <= schema->max_input()) ||
         std::ranges::any_of(call.attributes, has_body);
}

void rename_all(onnx::NodeProto& node, const std::function<std::string(const std::string&)>& renamed) {
  for (std::string& name : *node.mutable_input()) name = renamed(name);
  for (std::string& name : *node.mutable_output()) name = renamed(name);
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (!attribute.has_g()) continue;
    onnx::GraphProto& body = *attribute.mutable_g();
    body.clear_value_info();
    for (auto& input : *body.mutable_input()) input.set_name(renamed(input.name()));
    for (auto& output : *body.mutable_output()) output.set_name(renamed(output.name()));
    for (auto& tensor : *body.mutable_initializer()) tensor.set_name(renamed(tensor.name()));
    for (onnx::NodeProto& inner : *body.mutable_node()) rename_all(inner, renamed);
  }
}

onnx::ModelProto in_opset(const translator::Source& source, int opset) {
  onnx::ModelProto model = self_contained(source);
  if (model.graph().sparse_initializer_size() > 0) fail("a model with sparse weights cannot be called");
  const auto is_standard = [](const onnx::NodeProto& node) { return node.domain().empty(); };
  const int own = imported_opset(model, "").value_or(opset);
  if (own == opset || std::ranges::none_of(model.graph().node(), is_standard)) return model;
  explaining(text("cannot convert a model from opset {} to {}; ask for its own opset", own, opset),
             [&] { model = onnx::version_conversion::ConvertVersion(model, opset); });
  return model;
}

} // namespace

std::string ModelUnderway::fresh_name(const std::string& stem) {
  std::string name = stem;
  for (size_t number = names.size(); !names.insert(name).second; ++number) name = text("{}_{}", stem, number);
  return name;
}

onnx::ModelProto ModelUnderway::finish(onnx::GraphProto graph) const {
  onnx::ModelProto model;
  model.set_ir_version(ir_version(opset));
  model.set_producer_name("ingot");
  import_opsets(model, opset, domains);
  graph.set_name("main");
  *model.mutable_graph() = std::move(graph);
  for (const onnx::FunctionProto& function : functions)
    import_opsets(*model.add_functions() = function, opset, domains);
  return model;
}

Writer::Key Writer::key_of(const Var& x) { return {VarAccess::node(x)->serial, VarAccess::output(x)}; }

void Writer::add_input(const Var& x, const std::string& name) {
  declare(*graph.add_input(), name, VarAccess::type(x));
  names_[key_of(x)] = name;
}

void Writer::add_outputs(const std::vector<Output>& outputs) {
  Vars values;
  for (const Output& output : outputs) values.push_back(output.value);
  write(values);
  for (const Output& output : outputs) {
    const std::string name = output.name.empty() ? model_.fresh_name("result") : output.name;
    const std::string value = name_of(output.value);
    // A body may not hand on a name that it got, nor any graph one name twice.
    onnx::NodeProto& copy = *graph.add_node();
    copy.set_op_type("Identity");
    copy.add_input(value);
    copy.add_output(name);
    declare(*graph.add_output(), name, VarAccess::type(output.value));
  }
}

void Writer::add_untyped(const Node& node) {
  for (const std::string& name : write_operator(node)) graph.add_output()->set_name(name);
}

void Writer::write(const Vars& results) {
  const auto is_named = [this](const Var& x) { return names_.contains(key_of(x)); };
  for (const Var& x : needed_values(results, is_named)) {
    const Node& node = *VarAccess::node(x);
    if (is_named(x) || node.as<Array>() != nullptr) continue;
    if (const auto* source = node.as<detail::Input>()) {
      if (source->name.empty()) fail("a parameter of a function or a subgraph is used outside it");
      fail("the outputs need {}, which is not among the inputs", quoted_name(source->name));
    }
    const Names names = node.as<detail::FunctionCall>() != nullptr   ? write_function_call(node)
                        : node.as<detail::OperatorCall>() == nullptr ? write_model_call(node)
                        : suits(node, model_.opset)                  ? write_operator(node)
                                                                     : write_converted(node);
    for (size_t i = 0; i < names.size(); ++i) names_.try_emplace({node.serial, i}, names[i]);
  }
}

std::string Writer::name_of(const Var& x) {
  if (VarAccess::node(x) == nullptr) return "";
  const auto [entry, is_new] = names_.try_emplace(key_of(x));
  if (is_new)
    add_constant(
        tensor_proto(std::get<Array>(VarAccess::node(x)->what), entry->second = model_.fresh_name("constant")));
  return entry->second;
}

Writer::Names Writer::names_of(const Vars& values) {
  Names names;
  for (const Var& x : values) names.push_back(name_of(x));
  return names;
}

void Writer::add_constant(onnx::TensorProto tensor) {
  if (!is_function_) {
    *graph.add_initializer() = std::move(tensor);
    return;
  }
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type("Constant");
  node.add_output(tensor.name());
  *node.add_attribute() = onnx::MakeAttribute("value", std::move(tensor));
}

onnx::NodeProto Writer::operator_proto(const Node& node, const Names& inputs, const Names& outputs) {
  const auto& call = *node.as<detail::OperatorCall>();
  onnx::NodeProto proto;
  proto.set_op_type(call.name);
  proto.set_domain(call.domain);
  proto.mutable_input()->Add(inputs.begin(), inputs.end());
  proto.mutable_output()->Add(outputs.begin(), outputs.end());
  for (const Attribute& attribute : call.attributes) {
    const auto make = [&]<class T>(const T& value) {
      if constexpr (std::is_same_v<T, Array>) {
        return onnx::MakeAttribute(attribute.name, tensor_proto(value, ""));
      } else if constexpr (std::is_same_v<T, Subgraph>) {
        return onnx::MakeAttribute(attribute.name, subgraph_proto(VarAccess::body(value)));
      } else {
        return onnx::MakeAttribute(attribute.name, value);
      }
    };
    *proto.add_attribute() = std::visit(make, attribute.value);
  }
  return proto;
}

onnx::GraphProto Writer::subgraph_proto(const detail::Body& body) {
  Writer inner(model_, is_function_);
  for (const Var& outer : body.captures) inner.names_[key_of(outer)] = name_of(outer);
  for (const Var& parameter : body.parameters) inner.add_input(parameter, model_.fresh_name("parameter"));
  std::vector<Output> outputs;
  for (const Var& result : body.results) outputs.push_back({"", result});
  inner.add_outputs(outputs);
  inner.graph.set_name(model_.fresh_name("body"));
  return std::move(inner.graph);
}

Writer::Names Writer::write_operator(const Node& node) {
  const auto& call = *node.as<detail::OperatorCall>();
  if (!call.domain.empty()) model_.domains[call.domain] = std::max(model_.domains[call.domain], call.opset);
  Names outputs(node.types.size());
  for (std::string& name : outputs) name = model_.fresh_name(call.name);
  onnx::NodeProto proto = operator_proto(node, names_of(node.inputs), outputs);
  *graph.add_node() = std::move(proto);
  return outputs;
}

Writer::Names Writer::write_converted(const Node& node) {
  const auto& call = *node.as<detail::OperatorCall>();
  ModelUnderway alone{call.opset};
  Writer writer(alone);
  Names arguments;
  for (const Var& x : node.inputs) {
    if (VarAccess::node(x) == nullptr || VarAccess::node(x)->as<Array>() != nullptr) continue;
    writer.add_input(x, alone.fresh_name("x"));
    arguments.push_back(name_of(x));
  }
  writer.add_untyped(node);
  for (int i = 0; i < writer.graph.output_size(); ++i)
    *writer.graph.mutable_output(i)->mutable_type() = to_proto(node.types[i]);

  onnx::ModelProto converted;
  explaining(text("cannot convert {} from opset {} to {}", call.name, call.opset, model_.opset), [&] {
    converted = onnx::version_conversion::ConvertVersion(alone.finish(std::move(writer.graph)), model_.opset);
  });
  std::map<std::string, std::string> weights;
  return splice(converted.graph(), weights, arguments);
}

Writer::Names Writer::write_function_call(const Node& node) {
  const auto& [name, body] = *node.as<detail::FunctionCall>();
  Names arguments = names_of(node.inputs);
  if (model_.inline_functions) {
    for (size_t i = 0; i < arguments.size(); ++i) names_[key_of(body->parameters[i])] = arguments[i];
    write(body->results);
    return names_of(body->results);
  }

  // With names of their own, equal bodies come out equal.
  std::set<std::string> outer_names = std::exchange(model_.names, {});
  Writer inner(model_, true);
  for (const Var& parameter : body->parameters) inner.add_input(parameter, model_.fresh_name("parameter"));
  for (const Var& outer : body->captures) {
    inner.add_input(outer, model_.fresh_name("captured"));
    arguments.push_back(name_of(outer));
  }
  std::vector<Output> results;
  for (const Var& result : body->results) results.push_back({"", result});
  inner.add_outputs(results);
  model_.names = std::move(outer_names);

  onnx::FunctionProto function;
  function.set_domain(function_domain);
  for (const auto& input : inner.graph.input()) function.add_input(input.name());
  for (const auto& output : inner.graph.output()) function.add_output(output.name());
  *function.mutable_node() = inner.graph.node();
  for (int variant = 1;; ++variant) {
    function.set_name(variant == 1 ? name : text("{}_{}", name, variant));
    const auto namesake = std::ranges::find(model_.functions, function.name(), &onnx::FunctionProto::name);
    if (namesake != model_.functions.end() && namesake->SerializeAsString() != function.SerializeAsString()) continue;
    if (namesake == model_.functions.end()) model_.functions.push_back(function);
    break;
  }

  model_.domains[function_domain] = 1;
  onnx::NodeProto& call = *graph.add_node();
  call.set_domain(function_domain);
  call.set_op_type(function.name());
  call.mutable_input()->Add(arguments.begin(), arguments.end());
  for (size_t i = 0; i < results.size(); ++i) call.add_output(model_.fresh_name(name));
  return {call.output().begin(), call.output().end()};
}

Writer::Names Writer::write_model_call(const Node& node) {
  const detail::ModelData* called = node.as<std::shared_ptr<const detail::ModelData>>()->get();
  if (!model_.converted.contains(called)) model_.converted[called] = in_opset(called->source, model_.opset);
  const onnx::ModelProto& other = model_.converted[called];
  for (const auto& imported : other.opset_import()) {
    int& version = model_.domains[imported.domain()];
    version = std::max(version, static_cast<int>(imported.version()));
  }
  return splice(other.graph(), weight_names_[called], names_of(node.inputs));
}

Writer::Names Writer::splice(const onnx::GraphProto& other, std::map<std::string, std::string>& weights,
                             const Names& arguments) {
  for (const onnx::TensorProto& tensor : other.initializer()) {
    if (weights.contains(tensor.name())) continue;
    onnx::TensorProto copy = tensor;
    copy.set_name(weights[tensor.name()] = model_.fresh_name(tensor.name()));
    add_constant(std::move(copy));
  }
  std::map<std::string, std::string> names = weights;
  auto argument = arguments.begin();
  for (const onnx::ValueInfoProto& input : other.input()) {
    if (!weights.contains(input.name())) names[input.name()] = *argument++;
  }
  const auto renamed = [&](const std::string& name) {
    const auto [entry, is_new] = names.try_emplace(name);
    if (is_new && !name.empty()) entry->second = model_.fresh_name(name);
    return entry->second;
  };

  for (const onnx::NodeProto& node : other.node()) {
    onnx::NodeProto& copy = *graph.add_node() = node;
    if (!copy.name().empty()) copy.set_name(model_.fresh_name(copy.name()));
    rename_all(copy, renamed);
  }
  Names outputs;
  for (const onnx::ValueInfoProto& output : other.output()) outputs.push_back(renamed(output.name()));
  return outputs;
}

} // namespace ingot::graph
