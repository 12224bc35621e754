// The model's inputs and outputs, where the user's options meet the file.
#include <algorithm>

#include "import/extra_ports.hpp"
#include "import/input_shapes.hpp"
#include "import/scope.hpp"
#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

template <class Items, class Item> bool contains(const Items& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

void require_tensor(const onnx::GraphProto& graph, const std::string& flag, const std::string& name) {
  const auto is_named = [&](const auto& each) { return each.name() == name; };
  if (std::ranges::any_of(graph.input(), is_named) || std::ranges::any_of(graph.initializer(), is_named) ||
      std::ranges::any_of(graph.node(), [&](const auto& node) { return contains(node.output(), name); })) {
    return;
  }
  std::vector<std::string> inputs;
  for (const auto& input : graph.input()) {
    if (inputs.size() < 10) inputs.push_back(quoted_name(input.name()));
  }
  fail("{} names {}, but the model has no such tensor; its first inputs are {}", flag, quoted_name(name), join(inputs));
}

void check_dimension_names(const onnx::GraphProto& graph, const Options& options) {
  std::set<std::string> names;
  for (const auto* list : {&graph.input(), &graph.output(), &graph.value_info()}) {
    for (const auto& info : *list) {
      for (const DeclaredExtent& extent : to_declaration(info).shape.value_or(std::vector<DeclaredExtent>{}))
        names.insert(extent.name);
    }
  }
  for (const auto& [input, extents] : options.shapes) {
    for (const ExtentChoice& extent : extents) names.insert(extent.name);
  }
  names.erase("");
  for (const auto& [name, range] : options.dims) {
    if (names.contains(name)) continue;
    std::vector<std::string> known;
    for (const std::string& each : names) {
      if (known.size() < 10) known.push_back(quoted_name(each));
    }
    fail("--dim names {}, but the model has no such dimension; {}", quoted_name(name),
         known.empty() ? "it names none, so use --shape" : "it has " + join(known));
  }
}

void check_names(const onnx::GraphProto& graph, const Options& options) {
  for (const auto& [name, extents] : options.shapes) require_tensor(graph, "--shape", name);
  for (const auto& [name, tensor] : options.constants) require_tensor(graph, "--const", name);
  for (const std::string& name : options.inputs) require_tensor(graph, "--input", name);
  for (const std::string& name : options.outputs) require_tensor(graph, "--output", name);
  if (!options.dims.empty()) check_dimension_names(graph, options);
}

Declaration declaration_of(const Scope& scope, const std::string& name) {
  const onnx::ValueInfoProto* info = scope.declaration(name);
  return info != nullptr ? to_declaration(*info) : Declaration{name, {}, {}};
}

/// A tensor in the middle of the graph has the type that the graph before it gives it.
Declaration declare_cut(const Scope& scope, const std::string& name) {
  const Options& options = scope.importer.options;
  Declaration declared = declaration_of(scope, name);
  const bool has_shape = options.shapes.contains(name);
  if (declared.dtype && has_shape) return declared;

  Options before{.shapes = options.shapes, .dims = options.dims, .constants = options.constants, .outputs = {name}};
  before.custom_operator_files = options.custom_operator_files;
  for (const std::string& cut : options.inputs) before.shapes.erase(cut);
  try {
    const Type type = import_model(scope.importer.source, before).outputs.at(0).type;
    declared.dtype = type.dtype;
    std::vector<DeclaredExtent>& shape = declared.shape.emplace();
    for (const Dim& dim : type.shape) {
      shape.push_back(dim.is_constant() ? DeclaredExtent{dim.value(), ""} : DeclaredExtent{{}, to_string(dim)});
    }
  } catch (const Error&) {
    // What lies before the cut is often the very part that cannot be translated.
    if (!declared.dtype) scope.importer.model.notes.push_back(text("{} is taken to be float32", quoted_name(name)));
    declared.dtype = declared.dtype.value_or(DType::f32);
  }
  return declared;
}

/// Whether a node, or a subgraph of it, mentions the name.
bool reads(const onnx::NodeProto& node, const std::string& name) {
  return contains(node.input(), name) ||
         std::ranges::any_of(node.attribute(), [&](const onnx::AttributeProto& attribute) {
           return std::ranges::any_of(attribute.g().node(), [&](const auto& inner) { return reads(inner, name); }) ||
                  std::ranges::any_of(attribute.g().output(),
                                      [&](const auto& output) { return output.name() == name; });
         });
}

std::vector<Declaration> choose_inputs(const Scope& scope, const std::vector<std::string>& outputs) {
  const Options& options = scope.importer.options;
  std::vector<Declaration> own = declared_inputs(scope.importer.source);
  std::set<std::string> names;
  for (const Declaration& input : own) {
    if (!names.insert(input.name).second) fail("two inputs have the name {}", quoted_name(input.name));
  }
  for (const auto& [name, extents] : options.shapes) {
    if (!names.contains(name) && !contains(options.inputs, name)) {
      fail("--shape names {}, which is no input; add --input {} to make it one", quoted_name(name), shell_word(name));
    }
  }

  std::vector<Declaration> inputs;
  for (const std::string& name : options.inputs)
    inputs.push_back(names.contains(name) ? declaration_of(scope, name) : declare_cut(scope, name));
  const auto is_given = [&](const std::string& name) {
    return contains(options.inputs, name) || options.constants.contains(name);
  };
  std::erase_if(own, [&](const Declaration& input) { return is_given(input.name); });
  if (!options.inputs.empty() || !options.outputs.empty()) {
    const auto nodes = needed_nodes(scope.importer.source.proto->graph().node(), outputs, is_given);
    std::erase_if(own, [&](const Declaration& input) {
      return !contains(outputs, input.name) &&
             std::ranges::none_of(nodes, [&](const auto* node) { return reads(*node, input.name); });
    });
  }
  inputs.insert(inputs.end(), own.begin(), own.end());
  return inputs;
}

/// Gives a value from the command line the declared type, and the declared rank where that is all that differs.
Value bind_constant(Graph& graph, const Declaration& declared, const Tensor& tensor) {
  const Value given = graph.add_constant(tensor);
  const Value value = cast(given, declared.dtype.value_or(tensor.dtype()));
  if (!is_float(value.dtype()) && !(*cast(value, tensor.dtype()).constant() == tensor)) {
    fail("the value of --const {} does not fit its type, {}", shell_word(declared.name), to_string(value.dtype()));
  }
  if (!declared.shape || std::ssize(*declared.shape) == value.rank()) return value;
  Shape shape;
  for (const DeclaredExtent& extent : *declared.shape)
    shape.emplace_back(extent.size.value_or(shape.size() + 1 == declared.shape->size() ? tensor.count() : 1));
  if (tensor.count() == 1) return expand(reshape(value, {}), shape);
  if (element_count(shape) != tensor.count()) {
    fail("--const {} has {} elements, but its shape is {}", shell_word(declared.name), tensor.count(),
         to_string(shape));
  }
  return reshape(value, shape);
}

void define_inputs(Scope& scope, const std::vector<std::string>& outputs) {
  Model& model = scope.importer.model;
  const std::vector<Declaration> inputs = choose_inputs(scope, outputs);
  const std::vector<Shape> shapes = choose_input_shapes(inputs, scope.importer.options, model);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Declaration& input = inputs[i];
    if (!input.dtype) fail("the input {} is not declared as a tensor with an element type", quoted_name(input.name));
    const Type type{*input.dtype, shapes[i]};
    if (max_bytes(type) > limits::workspace_bytes) {
      fail("the input {} is {}, above the limit of {} bytes", quoted_name(input.name), to_string(type),
           limits::workspace_bytes);
    }
    model.inputs.push_back({input.name, type});
    scope.define(input.name, scope.graph.add_input(type));
  }
  for (const auto& [name, tensor] : scope.importer.options.constants) {
    scope.define(name, bind_constant(scope.graph, declaration_of(scope, name), tensor));
  }
}

void define_outputs(Scope& scope, const std::vector<std::string>& names, const Data& results) {
  Values values;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!results[i].is_tensor()) fail("the output {} is not a tensor", quoted_name(names[i]));
    Value value = results[i].parts[0];
    const DType meant = declaration_of(scope, names[i]).dtype.value_or(results[i].half.value_or(value.dtype()));
    if (is_half(meant) && value.dtype() == DType::f32) value = cast(value, meant);
    scope.importer.model.outputs.push_back({names[i], value.type()});
    values.push_back(value);
  }
  scope.graph.set_outputs(std::move(values));
}

std::vector<std::pair<std::string, std::string>> metadata_of(const onnx::ModelProto& proto) {
  std::vector<std::pair<std::string, std::string>> entries{
      {"producer_name", proto.producer_name()},
      {"producer_version", proto.producer_version()},
      {"domain", proto.domain()},
      {"model_version", proto.model_version() != 0 ? std::to_string(proto.model_version()) : ""},
      {"doc_string", proto.doc_string()}};
  std::erase_if(entries, [](const auto& entry) { return entry.second.empty(); });
  for (const auto& entry : proto.metadata_props()) entries.emplace_back(entry.key(), entry.value());
  return entries;
}

} // namespace

Model import_model(const Source& source, const Options& options) {
  const onnx::GraphProto& graph = source.proto->graph();
  check_names(graph, options);
  std::vector<std::string> outputs = options.outputs;
  if (outputs.empty()) {
    for (const auto& output : graph.output()) outputs.push_back(output.name());
  }
  if (outputs.empty()) fail("the model has no outputs; name some with --output");

  Importer importer(source, options);
  importer.model.metadata = metadata_of(*source.proto);
  Scope scope(importer);
  define_inputs(scope, outputs);
  define_outputs(scope, outputs, scope.run(graph.node(), outputs));
  finish_extra_ports(importer);
  return std::move(importer.model);
}

} // namespace ingot::translator
