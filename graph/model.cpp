// Making, saving and reading models.
#include <onnx/checker.h>

#include "support/files.hpp"
#include "writer.hpp"

namespace ingot::graph {
namespace {

using detail::Node;

/// The first in which Reshape can mean an empty axis.
constexpr int oldest_opset = 14;

bool never(const Var& /*x*/) { return false; }

int opset_asked_for(const Vars& results) {
  int opset = default_opset;
  for (const Var& x : needed_values(results, never)) {
    const Node& node = *VarAccess::node(x);
    if (const auto* model = node.as<std::shared_ptr<const detail::ModelData>>())
      opset = std::max(opset, imported_opset(*(*model)->source.proto, "").value_or(0));
    if (const auto* function = node.as<detail::FunctionCall>())
      opset = std::max(opset, opset_asked_for(function->body->results));
    const auto* call = node.as<detail::OperatorCall>();
    if (call == nullptr) continue;
    if (call->domain.empty()) opset = std::max(opset, call->opset);
    for (const Attribute& attribute : call->attributes) {
      if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value))
        opset = std::max(opset, opset_asked_for(VarAccess::body(*subgraph).results));
    }
  }
  return opset;
}

const std::string& input_name(const Var& x) {
  static const std::string none;
  const auto* source = VarAccess::node(x) != nullptr ? VarAccess::node(x)->as<detail::Input>() : nullptr;
  return source != nullptr ? source->name : none;
}

Vars inputs_behind(const Vars& results) {
  Vars inputs = needed_values(results, never);
  std::erase_if(inputs, [](const Var& x) { return input_name(x).empty(); });
  return inputs;
}

onnx::ModelProto write_model(const std::vector<Output>& outputs, const ExportOptions& options) {
  if (outputs.empty()) fail("a model needs at least one output");
  Vars results;
  for (const Output& output : outputs) {
    VarAccess::type(output.value);
    results.push_back(output.value);
  }
  ModelUnderway underway{options.opset ? *options.opset : opset_asked_for(results), options.inline_functions};
  if (underway.opset < oldest_opset || underway.opset > latest_opset(""))
    fail("the opset must be from {} to {}, not {}", oldest_opset, latest_opset(""), underway.opset);

  const auto claim = [&](const std::string& name) {
    if (name.empty()) fail("each output needs a name, and each input must come from input()");
    if (!underway.names.insert(name).second) fail("two inputs or outputs have the name {}", quoted_name(name));
    return name;
  };
  Writer writer(underway);
  for (const Var& x : options.inputs.empty() ? inputs_behind(results) : options.inputs)
    writer.add_input(x, claim(input_name(x)));
  for (const Output& output : outputs) claim(output.name);
  writer.add_outputs(outputs);
  return underway.finish(std::move(writer.graph));
}

} // namespace

Model to_onnx(const std::vector<Output>& outputs, const ExportOptions& options) {
  const auto proto = std::make_shared<onnx::ModelProto>(write_model(outputs, options));
  for (const Output& output : outputs) {
    if (VarAccess::type(output.value).dtype)
      explaining("the output " + quoted_name(output.name), [&] { output.value.shape(); });
  }
  for (const auto& [key, value] : options.metadata) {
    onnx::StringStringEntryProto& entry = *proto->add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  explaining("the model fails ONNX's check", [&] { onnx::checker::check_model(*proto, true); });
  return VarAccess::model({proto, {}});
}

Array Var::evaluate(const Feeds& inputs) const {
  // An expression may use only some of the inputs that the caller has at hand.
  Feeds needed;
  for (const Var& x : inputs_behind({*this})) {
    if (const auto given = inputs.find(input_name(x)); given != inputs.end()) needed.insert(*given);
  }
  const auto proto = std::make_shared<onnx::ModelProto>(write_model({{"the result", *this}}, {}));
  return VarAccess::model({proto, {}}).evaluate(needed)[0];
}

Var Model::only(const Vars& outputs) {
  if (outputs.size() != 1) fail("the model has {} outputs; get them with call()", outputs.size());
  return outputs[0];
}

std::string Model::serialize() const {
  const translator::Source& source = data_->source;
  std::string bytes;
  explaining("", [&] {
    onnx::ModelProto model = *source.proto;
    embed_weights(*model.mutable_graph(), source.path);
    if (model.ByteSizeLong() > INT32_MAX || !model.SerializeToString(&bytes)) fail("an ONNX file holds at most 2 GB");
  });
  return bytes;
}

Model load(const std::string& path) {
  translator::Source source;
  explaining("", [&] { source = translator::load_source(path); });
  return VarAccess::model(std::move(source));
}

void save(const Model& model, const std::string& path) {
  explaining("", [&] { translator::write_file(path, model.serialize()); });
}

} // namespace ingot::graph
