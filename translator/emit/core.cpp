#include "emit/core.hpp"

#include <algorithm>

#include "emit/block.hpp"
#include "emit/embedding.hpp"
#include "emit/fingerprint.hpp"
#include "emit/literals.hpp"
#include "ops/integer/quantize.hpp"
#include "weights/weight_file.hpp"

namespace ingot::translator {
namespace {

struct ElementTypes {
  std::set<DType> all;
  std::set<DType> of_variables;
};

void collect_types(const Plan& plan, ElementTypes& types) {
  const auto add = [&](const Place& place) {
    const Buffer& buffer = plan.buffers[place.buffer];
    types.all.insert(buffer.dtype);
    if (buffer.kind != Buffer::Kind::constant) types.of_variables.insert(buffer.dtype);
  };
  for (const Step& step : plan.steps) {
    std::ranges::for_each(step.outputs, add);
    std::ranges::for_each(step.inputs, add);
    for (const Plan& body : step.bodies) collect_types(body, types);
  }
}

std::vector<std::string> name_ports(Emission& unit, const std::vector<Port>& ports, size_t count,
                                    const std::string& prefix) {
  constexpr size_t longest = 32;
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    const std::string part = i < ports.size() ? identifier_part(ports[i].name.substr(0, longest)) : "";
    names.push_back(unit.unique(prefix + (part.empty() ? std::to_string(i) : part)));
  }
  return names;
}

void write_function(Emission& unit, const Model& model, const Plan& steps) {
  const Graph& graph = *model.graph;
  const std::vector<std::string> inputs = name_ports(unit, model.inputs, graph.inputs().size(), "in_");
  const std::vector<std::string> outputs = name_ports(unit, model.outputs, graph.outputs().size(), "out_");
  BlockWriter block(unit, steps, inputs, outputs);

  std::vector<std::string> parameters{"const Threads& threads", "const Weights& weights", "void* workspace"};
  for (const SymbolPtr& size : model.sizes) parameters.push_back("Index " + block.name_size(*size));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::any_of(graph.carried.begin(), graph.carried.end(), [&](const Carried& pair) { return pair.input == i; }))
      continue;
    parameters.push_back(text("const {}* {}", unit.type_name(graph.inputs()[i].dtype()), inputs[i]));
  }
  Shape extents;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Type& type = graph.outputs()[i].type();
    parameters.push_back(text("{}* {}", unit.type_name(type.dtype), outputs[i]));
    std::ranges::copy_if(model.outputs[i].live_shape(graph.outputs()[i]), std::back_inserter(extents),
                         [](const Dim& dim) { return !dim.is_constant(); });
  }
  if (!extents.empty()) parameters.emplace_back("Index* extents");
  for (std::string& parameter : parameters) parameter.insert(0, "[[maybe_unused]] ");

  Code& code = unit.code;
  code.line("template <class Threads>");
  code.list("Status run_layers(", parameters, ") {");
  code.indent();
  block.write();
  if (unit.options.trace) code.line("ingot_trace({});", unit.report.layers.size());
  for (size_t i = 0; i < extents.size(); ++i) code.line("extents[{}] = {};", i, block.number(extents[i]));
  code.line("return Status::ok;");
  code.outdent();
  code.line("}}");
}

/// Kernels for the other types take several elements at a time out of one word, or read tables that were packed so.
bool suits_any_byte_order(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f64 || dtype == DType::i64 || dtype == DType::boolean;
}

} // namespace

std::string in_scope(const Core& core, const std::string& code) {
  return text(
      "namespace {0} {{\ninline namespace content_{1} {{\n\n{2}\n}} // namespace content_{1}\n}} // namespace {0}\n",
      core.scope, core.digest, code);
}

Core emit_core(const Model& model, const Options& options) {
  const Plan steps = plan(*model.graph, model.sizes, options);
  Emission unit(options);
  unit.includes = {"ingot/core/embed.hpp", "ingot/core/parallel_for.hpp", "ingot/core/status.hpp",
                   "ingot/core/workspace.hpp"};
  ElementTypes types;
  collect_types(steps, types);
  // Bytes may alias anything. Otherwise constants count too: a forest keeps integer keys, like its tables, in scratch.
  unit.mixes_types = types.all.size() > 1 && !std::ranges::all_of(types.of_variables, is_byte);
  unit.weights.note_lineages(*model.graph);
  write_function(unit, model, steps);

  // Inside ingot, no name of the user's program can hide one of the library's.
  Core core{
      std::move(unit.includes), text("ingot::generated::{}_layers", options.name), "", {}, std::move(unit.report)};
  core.multiplies_bytes = unit.multiplies_bytes;
  core.digest = digest(unit.weights.digest() + unit.definition_text + unit.code.text() + describe_ports(model));
  const bool is_portable = unit.weights.are_literals() && std::ranges::all_of(types.all, suits_any_byte_order);
  core.weights =
      in_scope(core, (is_portable ? "" : "INGOT_REQUIRE_LITTLE_ENDIAN;\n\n") + unit.weights.define(core.files));
  if (options.trace) core.weights += "\nextern \"C\" void ingot_trace(int layer);\n";
  if (options.weights == WeightStorage::file) {
    core.fingerprint = weight_fingerprint(model, unit.weights);
    core.files.push_back(
        {options.name + ".weights", weight_file(*core.fingerprint, joined_bytes(unit.weights.image()))});
    core.includes.insert("ingot/api/weight_file.hpp");
  }
  core.layers = in_scope(core, text("inline namespace INGOT_ABI {{\n\n{}{}\n}} // namespace INGOT_ABI\n",
                                    unit.definition_text, unit.code.text()));
  core.report.workspace_bytes =
      std::max(steps.workspace_bytes, core.report.notes_failures ? workspace_alignment(options) : 0);
  core.report.peak_live_bytes = steps.peak_live_bytes;
  core.report.weight_bytes = unit.weights.bytes();
  return core;
}

} // namespace ingot::translator
