// The model's inputs and outputs, where the user's options meet the file.
#include <algorithm>

#include "import/extents.hpp"
#include "import/extra_ports.hpp"
#include "import/input_shapes.hpp"
#include "import/ports.hpp"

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
  // An input with a default value is a weight, unless it is state.
  for (const onnx::ValueInfoProto& input : scope.importer.source.proto->graph().input()) {
    if (is_state(options, input.name()) && names.insert(input.name()).second) own.push_back(to_declaration(input));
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
    return contains(options.inputs, name) || (options.constants.contains(name) && !is_state(options, name));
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
  const std::vector<Declaration> inputs = choose_inputs(scope, outputs);
  std::vector<Declaration> tensors = inputs;
  std::erase_if(tensors, [&](const Declaration& input) { return is_declared_sequence(scope, input.name); });
  const std::vector<Shape> shapes = choose_input_shapes(tensors, scope.importer.options, scope.importer.model);
  auto shape = shapes.begin();
  for (const Declaration& input : inputs) {
    scope.define(input.name, is_declared_sequence(scope, input.name) ? add_sequence_input(scope, input)
                                                                     : add_tensor_input(scope, input, *shape++));
  }
  for (const auto& [name, tensor] : scope.importer.options.constants) {
    if (!is_state(scope.importer.options, name))
      scope.define(name, bind_constant(scope.graph, declaration_of(scope, name), tensor));
  }
}

/// For a state, --const or else the file's default value gives what a reset sets it to.
std::map<std::string, Value> initial_states(Scope& scope) {
  const Importer& importer = scope.importer;
  std::map<std::string, Value> values;
  for (const onnx::TensorProto& tensor : importer.source.proto->graph().initializer()) {
    if (is_state(importer.options, tensor.name()))
      values[tensor.name()] = scope.graph.add_constant(to_tensor(tensor, importer.source.path));
  }
  for (const auto& [name, tensor] : importer.options.constants) {
    if (is_state(importer.options, name)) values[name] = scope.graph.add_constant(tensor);
  }
  return values;
}

void define_outputs(Scope& scope, const std::vector<std::string>& names, const Data& results) {
  Values values;
  for (size_t i = 0; i < names.size(); ++i) {
    for (const Value value : add_output(scope, names[i], results[i])) values.push_back(value);
  }
  carry_states(scope, values, initial_states(scope));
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
  try {
    define_outputs(scope, outputs, scope.run(graph.node(), outputs));
  } catch (const Error&) {
    refuse_missing_bounds(importer); // What failed may be the stand-in for one.
    throw;
  }
  refuse_missing_bounds(importer);
  review_bounds(importer);
  finish_extra_ports(importer);
  return std::move(importer.model);
}

} // namespace ingot::translator
