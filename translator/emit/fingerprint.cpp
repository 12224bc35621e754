#include "emit/fingerprint.hpp"

#include <algorithm>

#include "ingot/api/xxh64.hpp"
#include "lower/layers/expand_depthwise.hpp"
#include "lower/layers/winograd.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_ops.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

/// Raise it when a kernel comes to read its weights in another way, although its primitive is described as before.
constexpr int packing_revision = 2;

uint64_t hash_of(std::string_view bytes) { return ingot::detail::Xxh64::of(bytes.data(), bytes.size()); }

/// How a value is computed. Elementwise work may move across transposes, so those are kept apart from the rest.
struct Formula {
  uint64_t work = 0;
  uint64_t transposes = 0;

  std::string str() const { return text("{:x}:{:x} ", work, transposes); }
};

/// A primitive's parameters, less its epilogue, the weights that it holds and how it shares out its work.
std::string parameters_of(const Primitive& primitive) {
  if (const auto* conv = dynamic_cast<const WinogradConv*>(&primitive))
    return text("{} {}x{}", parameters_of(Conv(*conv)), conv->tiling.height, conv->tiling.width);
  if (const auto* pair = dynamic_cast<const ExpandDepthwise*>(&primitive))
    return text("{}; {}", pair->expansion.attributes(), pair->depthwise.attributes());
  if (dynamic_cast<const Lookup*>(&primitive) != nullptr) return "";
  const auto* layer = dynamic_cast<const WithEpilogue*>(&primitive);
  if (layer == nullptr) return primitive.attributes();
  const std::shared_ptr<WithEpilogue> bare = layer->clone();
  bare->epilogue = {};
  return bare->attributes();
}

/// Along which runs of `result`'s elements an operand repeats itself. A reshape of both leaves that as it is.
std::string broadcast_pattern(const Shape& operand, const Shape& result) {
  if (operand == result || element_count(operand) == 1) return "";
  std::vector<std::pair<bool, Dim>> runs;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) continue;
    const bool repeats = operand[axis] == 1;
    if (runs.empty() || runs.back().first != repeats) runs.emplace_back(repeats, 1);
    runs.back().second = runs.back().second * result[axis];
  }
  std::string pattern;
  for (const auto& [repeats, length] : runs) pattern += text("{} {} ", repeats, to_string(length));
  return pattern;
}

/// Step by step, so that one long program gives the same as several short ones.
Formula formula_of(const MapProgram& program, const std::vector<Formula>& operands) {
  std::vector<Formula> steps;
  for (const MapStep& step : program) {
    if (step.op == MapOp::operand) {
      steps.push_back(operands[step.operand]);
      continue;
    }
    std::string recipe = text("{} {} {}", to_string(step.op), to_string(step.dtype), bytes_of(step.literal));
    std::vector<uint64_t> transposes;
    for (const size_t argument : step.arguments) {
      if (program[argument].op != MapOp::literal) transposes.push_back(steps[argument].transposes);
    }
    const bool share_transposes =
        !transposes.empty() && std::ranges::count(transposes, transposes[0]) == std::ssize(transposes);
    for (const size_t argument : step.arguments)
      recipe += (share_transposes ? Formula{steps[argument].work} : steps[argument]).str();
    steps.push_back({hash_of(recipe), share_transposes ? transposes[0] : 0});
  }
  return steps.back();
}

class GraphHasher {
public:
  explicit GraphHasher(const Weights& weights) : weights_(weights) {}

  uint64_t hash(const Graph& graph) {
    for (size_t i = 0; i < graph.inputs().size(); ++i) formulas_[graph.inputs()[i]] = {hash_of(text("input {}", i))};
    uint64_t effects = 0; // A sum, as their order does not matter.
    for (const std::unique_ptr<Node>& node : graph.nodes()) {
      if (node->as<Input>() != nullptr) continue;
      const Formula first = formula_of_node(*node);
      for (size_t i = 0; i < node->types.size(); ++i) formulas_[node->output(i)] = {first.work + i, first.transposes};
      if (node->primitive->has_effect()) effects += first.work;
    }
    std::string recipe = text("{:x} ", effects);
    for (const Value output : graph.outputs()) recipe += formulas_.at(output).str();
    for (const Carried& pair : graph.carried) recipe += text("{} to {} ", pair.output, pair.input);
    return hash_of(recipe);
  }

private:
  Formula formula_of_node(const Node& node) {
    if (const auto* constant = node.as<Constant>()) {
      const std::optional<std::string> place = weights_.place_of(constant->tensor);
      return {hash_of(place ? *place : bytes_of(constant->tensor))};
    }
    if (node.as<Reshape>() != nullptr) return formulas_.at(node.inputs[0]); // Its readers tell the shape.
    if (const auto* transpose = node.as<Transpose>()) {
      const Formula operand = formulas_.at(node.inputs[0]);
      return {operand.work, hash_of(text("{:x} {} {}", operand.transposes, to_string(node.inputs[0].shape()),
                                         transpose->attributes()))};
    }
    if (const auto* map = node.as<Map>()) return formula_of(map->program, with_operands({}, node, 0));

    const auto* layer = node.as<WithEpilogue>();
    const size_t own_inputs = layer != nullptr ? layer->own_inputs(node.inputs.size()) : node.inputs.size();
    std::string recipe =
        text("{} {} {} ", node.primitive->name(), parameters_of(*node.primitive), weights_.tables_of(node));
    for (size_t i = 0; i < own_inputs; ++i)
      recipe += to_string(node.inputs[i].type()) + formulas_.at(node.inputs[i]).str();
    // A filler is part of the code, even if another layer reads the same tensor from the file.
    if (node.as<Pad>() != nullptr && node.inputs.size() > 1 && node.inputs[1].constant() != nullptr)
      recipe += bytes_of(*node.inputs[1].constant());
    for (const Type& type : node.types) recipe += to_string(type);
    for (const Graph* body : node.primitive->bodies()) recipe += text(" {:x}", hash(*body));
    const Formula result{hash_of(recipe)};
    if (layer == nullptr || layer->epilogue.empty()) return result;
    return formula_of(layer->epilogue.program, with_operands({result}, node, own_inputs));
  }

  /// Appends the inputs from `first` on, as elementwise work sees them.
  std::vector<Formula> with_operands(std::vector<Formula> operands, const Node& node, size_t first) const {
    for (size_t i = first; i < node.inputs.size(); ++i) {
      const Formula operand = formulas_.at(node.inputs[i]);
      const std::string pattern = broadcast_pattern(node.inputs[i].shape(), node.types[0].shape);
      operands.push_back(pattern.empty() ? operand : Formula{hash_of(operand.str() + pattern)});
    }
    return operands;
  }

  const Weights& weights_;
  std::unordered_map<Value, Formula, ValueHash> formulas_;
};

std::string describe_port(const Port& port) {
  std::string description = text("\n{} {}", port.name, to_string(port.type));
  if (port.quantization) description += text(" {} {}", port.quantization->scale, port.quantization->zero_point);
  for (const std::optional<Tensor>& values : {port.initial, port.fill, port.labels}) {
    if (values) description += bytes_of(*values);
  }
  return description;
}

} // namespace

std::string describe_ports(const Model& model) {
  std::string all;
  for (const Port& port : model.inputs) all += describe_port(port);
  for (const Port& port : model.outputs) all += describe_port(port);
  return all;
}

uint64_t weight_fingerprint(const Model& model, const Weights& weights) {
  const uint64_t graph = GraphHasher(weights).hash(*model.graph);
  return hash_of(text("{} {} {:x}{}", packing_revision, weights.bytes(), graph, describe_ports(model)));
}

} // namespace ingot::translator
