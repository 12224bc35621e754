#include "node.hpp"

namespace ingot::graph {
namespace {

using detail::Node;

std::shared_ptr<const detail::Body> trace(const std::vector<detail::ValueType>& types,
                                          const std::function<Vars(const Vars&)>& build) {
  const uint64_t start = Node::next_serial();
  detail::Body body;
  for (const detail::ValueType& type : types)
    body.parameters.push_back(VarAccess::outputs_of({.what = detail::Input{}, .types = {type}})[0]);
  body.results = build(body.parameters);
  if (body.results.empty()) fail("a body needs at least one result");
  for (const Var& result : body.results) VarAccess::type(result);

  const auto is_outside = [start](const Var& x) {
    const Node& node = *VarAccess::node(x);
    const auto* source = node.as<detail::Input>();
    return node.as<Array>() == nullptr && (node.serial < start || (source != nullptr && !source->name.empty()));
  };
  for (const Var& x : needed_values(body.results, is_outside)) {
    if (is_outside(x)) body.captures.push_back(x);
  }
  return std::make_shared<const detail::Body>(std::move(body));
}

Node operator_node(const Operator& which, const Vars& inputs, const Attributes& attributes, bool portable = false) {
  const size_t dot = which.name.rfind('.');
  std::string domain = dot == std::string::npos ? "" : which.name.substr(0, dot);
  if (domain == "ai.onnx") domain.clear();
  const int opset = which.opset.value_or(domain.empty() ? default_opset : latest_opset(domain));
  Node node{detail::OperatorCall{domain, which.name.substr(dot + 1), opset, attributes, portable}, inputs};
  for (const Attribute& attribute : attributes) {
    if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
      const Vars& captures = VarAccess::body(*subgraph).captures;
      node.captures.insert(node.captures.end(), captures.begin(), captures.end());
    }
  }
  return node;
}

Vars inferred(Node node, size_t outputs) {
  if (outputs == 0) fail("an operator needs at least one output");
  node.types.resize(outputs);
  infer_operator(node);
  return VarAccess::outputs_of(std::move(node));
}

std::vector<detail::ValueType> value_types(const std::vector<Type>& types) {
  std::vector<detail::ValueType> converted;
  for (const Type& type : types) converted.push_back({type.dtype, type.shape});
  return converted;
}

} // namespace

Subgraph::Subgraph(const std::vector<Type>& parameters, const std::function<Vars(const Vars&)>& build)
    : body_(trace(value_types(parameters), build)) {}

Subgraph::Subgraph(const std::function<Vars()>& build) : Subgraph({}, [&](const Vars&) { return build(); }) {}

Var apply(const std::string& name, const Vars& inputs, const Attributes& attributes) {
  return inferred(operator_node(name, inputs, attributes, true), 1)[0];
}

Var op(const Operator& which, const Vars& inputs, const Attributes& attributes) {
  return op(which, inputs, attributes, 1)[0];
}

Vars op(const Operator& which, const Vars& inputs, const Attributes& attributes, size_t outputs) {
  return inferred(operator_node(which, inputs, attributes), outputs);
}

Vars typed_op(const Operator& which, const Vars& inputs, const Attributes& attributes,
              const std::vector<Type>& results) {
  Node node = operator_node(which, inputs, attributes);
  node.types = value_types(results);
  return VarAccess::outputs_of(std::move(node));
}

Vars detail::call_function(const std::string& name, const Vars& arguments,
                           const std::function<Vars(const Vars&)>& build) {
  if (name.empty()) fail("a function needs a name");
  std::vector<ValueType> types;
  for (const Var& argument : arguments) types.push_back(VarAccess::type(argument));
  const std::shared_ptr<const Body> body = trace(types, build);
  Node node{FunctionCall{name, body}, arguments, body->captures};
  for (const Var& result : body->results) node.types.push_back(VarAccess::type(result));
  return VarAccess::outputs_of(std::move(node));
}

} // namespace ingot::graph
