// The model's inputs and outputs, where the user's options meet the file.
#include <algorithm>

#include "frontend/common/numpy_index.hpp"
#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/extra_ports.hpp"
#include "frontend/onnx/input_shapes.hpp"
#include "frontend/onnx/ports.hpp"
#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

[[noreturn]] void refuse_name(const onnx::GraphProto& graph, const std::string& flag, const std::string& name) {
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
  const auto require = [&](const char* flag, const std::string& name) {
    if (names.contains(name)) return;
    std::vector<std::string> known;
    for (const std::string& each : names) {
      if (known.size() < 10) known.push_back(quoted_name(each));
    }
    fail("{} names {}, but the model has no such dimension; {}", flag, quoted_name(name),
         known.empty() ? "it names none, so use --shape" : "it has " + join(known));
  };
  for (const auto& [name, range] : options.dims) require("--dim", name);
  if (options.stream) require("--stream", options.stream->dimension);
}

void check_stream(const StreamChoice& stream, const Options& options) {
  if (options.dims.contains(stream.dimension))
    fail("--dim and --stream both name {}; leave out one", quoted_name(stream.dimension));
  if (!options.states.empty()) fail("--stream makes the state itself; leave out --state");
  if (stream.block.lower < 1 || stream.block.upper > limits::block_steps)
    fail("--stream: a block has from 1 to {} steps", limits::block_steps);
}

void check_names(const onnx::GraphProto& graph, const Options& options) {
  std::optional<std::set<std::string_view>> names;
  const auto require_tensor = [&](const std::string& flag, const std::string& name) {
    if (!names) names = tensor_names(graph);
    if (!names->contains(name)) refuse_name(graph, flag, name);
  };
  for (const auto& [name, extents] : options.shapes) require_tensor("--shape", name);
  for (const auto& [name, tensor] : options.constants) require_tensor("--const", name);
  for (const std::string& name : options.inputs) require_tensor("--input", name);
  for (const std::string& name : options.outputs) require_tensor("--output", name);
  if (!options.dims.empty() || options.stream) check_dimension_names(graph, options);
  if (options.stream) check_stream(*options.stream, options);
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
  if (options.stream) before.dims[options.stream->dimension] = {1, limits::clip_steps};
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

/// Adds the names that a node, or a subgraph of it, mentions.
void add_read_names(const onnx::NodeProto& node, std::set<std::string_view>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const auto& inner : attribute.g().node()) add_read_names(inner, names);
    for (const auto& output : attribute.g().output()) names.insert(output.name());
  }
}

std::vector<Declaration> choose_inputs(const Scope& scope, const std::vector<std::string>& outputs) {
  const Options& options = scope.importer.options;
  const std::set<std::string> states = state_inputs(options);
  const std::set<std::string> chosen(options.inputs.begin(), options.inputs.end());
  std::vector<Declaration> own = declared_inputs(scope.importer.source);
  std::set<std::string> names;
  for (const Declaration& input : own) {
    if (!names.insert(input.name).second) fail("two inputs have the name {}", quoted_name(input.name));
  }
  // An input with a default value is a weight, unless it is state.
  for (const onnx::ValueInfoProto& input : scope.importer.source.proto->graph().input()) {
    if (states.contains(input.name()) && names.insert(input.name()).second) own.push_back(to_declaration(input));
  }
  for (const auto& [name, extents] : options.shapes) {
    if (!names.contains(name) && !chosen.contains(name)) {
      fail("--shape names {}, which is no input; add --input {} to make it one", quoted_name(name), shell_word(name));
    }
  }

  std::vector<Declaration> inputs;
  for (const std::string& name : options.inputs)
    inputs.push_back(names.contains(name) ? declaration_of(scope, name) : declare_cut(scope, name));
  const auto is_given = [&](const std::string& name) {
    return chosen.contains(name) || (options.constants.contains(name) && !states.contains(name));
  };
  std::erase_if(own, [&](const Declaration& input) { return is_given(input.name); });
  if (!options.inputs.empty() || !options.outputs.empty()) {
    std::set<std::string_view> read(outputs.begin(), outputs.end());
    for (const auto* node : needed_nodes(scope.importer.source.proto->graph().node(), outputs, is_given))
      add_read_names(*node, read);
    std::erase_if(own, [&](const Declaration& input) { return !read.contains(input.name); });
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
  const std::vector<Shape> shapes = choose_input_shapes(tensors, scope.importer);
  auto shape = shapes.begin();
  for (const Declaration& input : inputs) {
    scope.define(input.name, is_declared_sequence(scope, input.name) ? add_sequence_input(scope, input)
                                                                     : add_tensor_input(scope, input, *shape++));
  }
  const std::set<std::string> states = state_inputs(scope.importer.options);
  for (const auto& [name, tensor] : scope.importer.options.constants) {
    if (!states.contains(name)) scope.define(name, bind_constant(scope.graph, declaration_of(scope, name), tensor));
  }
}

/// For a state, --const or else the file's default value gives what a reset sets it to.
std::map<std::string, Value> initial_states(Scope& scope) {
  const Importer& importer = scope.importer;
  const std::set<std::string> states = state_inputs(importer.options);
  std::map<std::string, Value> values;
  for (const onnx::TensorProto& tensor : importer.source.proto->graph().initializer()) {
    if (states.contains(tensor.name()))
      values[tensor.name()] = scope.graph.add_constant(to_tensor(tensor, importer.source.path));
  }
  for (const auto& [name, tensor] : importer.options.constants) {
    if (states.contains(name)) values[name] = scope.graph.add_constant(tensor);
  }
  return values;
}

/// What the index of --output takes of a result.
Datum chosen_part(const Scope& scope, const std::string& name, Datum result) {
  const Options& options = scope.importer.options;
  const auto index = options.output_indices.find(name);
  if (index == options.output_indices.end()) return result;
  try {
    if (!result.is_tensor()) fail("only a tensor takes an index");
    if (std::ranges::count(options.states, name, &StatePair::output) > 0) fail("a state takes no index");
    result.parts[0] = indexed(result.parts[0], index->second);
  } catch (const Error& error) {
    fail("--output {}: {}", shell_word(name + "[...]"), error.what());
  }
  return result;
}

/// A decoder names the length of its mask after that of the caches that it gives.
void equate_declared_sizes(Scope& scope, const std::string& name, const Datum& result) {
  Importer& importer = scope.importer;
  if (!importer.sizes.has_stand_ins() || std::ranges::count(importer.options.states, name, &StatePair::output) == 0)
    return;
  const auto declared = declaration_of(scope, name).shape;
  if (!declared || !result.is_tensor() || std::ssize(*declared) != result.parts[0].rank()) return;
  for (size_t axis = 0; axis < declared->size(); ++axis) {
    const Dim& extent = result.parts[0].shape()[axis];
    if (!extent.is_constant()) importer.sizes.equate(Dim::named((*declared)[axis].name, 0, INT32_MAX), extent);
  }
}

void define_outputs(Scope& scope, const std::vector<std::string>& names, const Data& results) {
  Values values;
  for (size_t i = 0; i < names.size(); ++i) {
    equate_declared_sizes(scope, names[i], results[i]);
    for (const Value value : add_output(scope, names[i], chosen_part(scope, names[i], results[i])))
      values.push_back(value);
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

void apply_port_facts(const PortFacts& facts, Model& model) {
  for (std::vector<Port>* ports : {&model.inputs, &model.outputs}) {
    for (Port& port : *ports) {
      if (facts.scales.contains(port.name)) port.quantization = facts.scales.at(port.name);
    }
  }
  for (const Carried ends : model.graph->carried) {
    if (std::ranges::count(facts.variables, model.inputs[ends.input].name, &StatePair::input) > 0)
      model.inputs[ends.input].is_internal = model.outputs[ends.output].is_internal = true;
  }
}

void import_graph(Importer& importer, const std::vector<std::string>& outputs) {
  Scope scope(importer);
  define_inputs(scope, outputs);
  define_outputs(scope, outputs, scope.run(importer.source.proto->graph().node(), outputs));
}

/// After a failure that may come of too small a stand-in for a missing bound: looks for others beyond it.
void find_more_missing_bounds(Importer& importer, const std::vector<std::string>& outputs) {
  constexpr int64_t generous_bound = 4096;
  auto& missing = importer.missing_bounds;
  Options options = importer.options;
  for (size_t tried = 0; tried < missing.size();) {
    for (; tried < missing.size(); ++tried) options.bounds[missing[tried].first] = {generous_bound};
    Importer again(importer.source, options);
    again.sizes = importer.sizes;
    try {
      import_graph(again, outputs);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): only what it has found so far matters.
    }
    std::ranges::copy_if(again.missing_bounds, std::back_inserter(missing),
                         [&](const auto& each) { return !options.bounds.contains(each.first); });
  }
}

/// Nothing after a trial that had stand-ins, which leaves what it learnt in `sizes`.
std::optional<Model> import_with(const Source& source, const Options& options, const std::vector<std::string>& outputs,
                                 ImpliedSizes& sizes) {
  Importer importer(source, options);
  importer.sizes = sizes;
  importer.model.metadata = metadata_of(*source.proto);
  try {
    import_graph(importer, outputs);
  } catch (const AllSizesImplied&) { // NOLINT(bugprone-empty-catch): it only ends the trial early.
  } catch (const Error&) {
    if (!importer.sizes.has_stand_ins()) {
      find_more_missing_bounds(importer, outputs);
      refuse_missing_bounds(importer);
      throw;
    }
  }
  if (importer.sizes.has_stand_ins()) {
    sizes.formulas = importer.sizes.formulas;
    return std::nullopt;
  }
  refuse_missing_bounds(importer);
  review_bounds(importer);
  finish_extra_ports(importer);
  apply_port_facts(source.ports, importer.model);
  return std::move(importer.model);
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

  ImpliedSizes sizes;
  sizes.is_trial = true;
  if (std::optional<Model> model = import_with(source, options, outputs, sizes)) return std::move(*model);
  sizes.is_trial = false;
  return import_with(source, options, outputs, sizes).value();
}

} // namespace ingot::translator
