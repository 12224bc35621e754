#include "frontend/onnx/quantization_uses.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/elementwise/map.hpp"
#include "ops/integer/quantize.hpp"

namespace ingot::translator {
namespace {

/// The operands that hold the parameters of an operator which may be imported as plain arithmetic.
struct Parameters {
  std::optional<int> scale;
  int zero;
};

const std::map<std::string, Parameters>& parameter_positions() {
  static const std::map<std::string, Parameters> positions{{"QuantizeLinear", {1, 2}},
                                                           {"DequantizeLinear", {1, 2}},
                                                           {"MatMulIntegerToFloat", {2, 4}},
                                                           {"MatMulInteger", {std::nullopt, 2}},
                                                           {"ConvInteger", {std::nullopt, 2}}};
  return positions;
}

Granularity granularity_of(const onnx::NodeProto& node) {
  Granularity granularity{.axis = node.op_type().starts_with("MatMul") ? -2 : 1};
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == "axis") granularity.axis = attribute.i();
    if (attribute.name() == "block_size") granularity.block = attribute.i();
  }
  return granularity;
}

/// Whether a result that has an operand's type holds that operand's values. Arithmetic changes their meaning.
bool moves_values(const Node& node) {
  const Map* map = node.as<Map>();
  if (map == nullptr) return node.primitive->bodies().empty();
  return std::ranges::all_of(map->program, [](const MapStep& step) {
    return std::ranges::count(std::array{MapOp::operand, MapOp::literal, MapOp::select, MapOp::min, MapOp::max},
                              step.op) > 0;
  });
}

Tensor as_parameter(Value constant) {
  const Tensor reals = *cast(constant, DType::f32).constant();
  return reals.is_uniform() ? Tensor::scalar(reals.real(0), DType::f32) : reals;
}

bool have_same_elements(const Tensor& a, const Tensor& b) { return a.reshaped({a.count()}) == b.reshaped({b.count()}); }

std::string describe_parameter(const std::string& name, const Tensor& values) {
  if (values.count() == 1) return text("{} {}", name, float(values.real(0)));
  return text("{} {}s", values.count(), name);
}

} // namespace

bool QuantizationUse::agrees_with(const QuantizationUse& other) const {
  return have_same_elements(zero, other.zero) && (!scale || !other.scale || have_same_elements(*scale, *other.scale));
}

std::string to_string(const QuantizationUse& use) {
  return (use.scale ? describe_parameter("scale", *use.scale) + " and " : "") +
         describe_parameter("zero point", use.zero);
}

QuantizationUses::QuantizationUses(Scope& scope) {
  std::vector<std::pair<Value, Quantization>> marked;
  for (const std::unique_ptr<Node>& node : scope.graph.nodes()) {
    if (const auto* reader = node->as<Dequantize>()) marked.emplace_back(node->inputs[0], reader->quantization);
    if (const auto* writer = node->as<Quantize>()) marked.emplace_back(node->output(), writer->quantization);
    if (node->types.empty() || !moves_values(*node)) continue;
    for (const Value input : node->inputs) {
      if (input && input.dtype() == node->types[0].dtype && input.constant() == nullptr &&
          !are_joined(input, node->output())) {
        joined_to_.emplace(representative(node->output()), representative(input));
      }
    }
  }
  for (const auto& [quantized, quantization] : marked) {
    uses_[representative(quantized)].push_back(
        {quantized, Tensor::scalar(quantization.scale, DType::f32), Tensor::scalar(quantization.zero, DType::f32)});
  }
  add_operators(scope);
}

Value QuantizationUses::representative(Value x) {
  Value root = x;
  while (joined_to_.contains(root)) root = joined_to_.at(root);
  while (x != root) x = std::exchange(joined_to_.at(x), root);
  return root;
}

void QuantizationUses::add(Value quantized, Value scale, Value zero) {
  if ((scale && scale.constant() == nullptr) || (zero && zero.constant() == nullptr)) return;
  uses_[representative(quantized)].push_back({quantized, scale ? std::optional(as_parameter(scale)) : std::nullopt,
                                              zero ? as_parameter(zero) : Tensor::scalar(0, DType::f32)});
}

void QuantizationUses::add_operators(Scope& scope) {
  const Importer& importer = scope.importer;
  std::vector<std::string> outputs;
  for (const Port& port : importer.model.outputs) outputs.push_back(port.name);
  std::set<std::string> inputs;
  for (const Port& port : importer.model.inputs) inputs.insert(port.name);
  const auto is_given = [&](const std::string& name) {
    return inputs.contains(name) || importer.options.constants.contains(name);
  };

  for (const onnx::NodeProto* node : needed_nodes(importer.source.proto->graph().node(), outputs, is_given)) {
    const auto positions = parameter_positions().find(node->op_type());
    if (positions == parameter_positions().end() || importer.function(*node) != nullptr) continue;
    const Value quantized =
        scope.lookup(node->op_type() == "QuantizeLinear" ? node->output(0) : node->input(0)).parts[0];
    if (quantized.constant() != nullptr) continue;
    const auto parameter = [&](std::optional<int> position) {
      if (!position || *position >= node->input_size() || node->input(*position).empty()) return Value{};
      const Value given = scope.lookup(node->input(*position)).parts[0];
      const Granularity granularity = granularity_of(*node);
      const bool is_spread = given.rank() > 1 && granularity.block == 0;
      return is_spread || given.constant() == nullptr ? given : spread(given, quantized.shape(), granularity);
    };
    add(quantized, parameter(positions->second.scale), parameter(positions->second.zero));
  }
}

} // namespace ingot::translator
