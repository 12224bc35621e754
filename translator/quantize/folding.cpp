#include "quantize/folding.hpp"

#include "ops/dense/matmul.hpp"

namespace ingot::translator::quantizer {
namespace {

/// y = factors * x + shifts
struct Affine {
  PerChannel factors;
  PerChannel shifts;
};

/// For a constant that is the same along all axes of a result of this rank but that of the channels.
std::optional<PerChannel> per_channel(const Tensor* constant, int64_t rank, int64_t axis, int64_t channels) {
  if (constant == nullptr || constant->rank() > rank) return std::nullopt;
  if (constant->count() == 1) return PerChannel(channels, constant->real(0));
  const int64_t own_axis = axis - (rank - constant->rank());
  if (constant->count() != channels || own_axis < 0 || constant->sizes()[own_axis] != channels) return std::nullopt;
  return to_reals(*constant);
}

std::optional<Affine> batch_normalization(const Network& network, const NodeProto& node, int64_t channels) {
  std::vector<PerChannel> operands;
  for (int i = 1; i <= 4; ++i) {
    const std::optional<PerChannel> operand = per_channel(network.constant(input_of(node, i)), 1, 0, channels);
    if (!operand || node.output_size() != 1 || integer_attribute(node, "training_mode", 0) != 0) return std::nullopt;
    operands.push_back(*operand);
  }
  Affine affine{operands[0], operands[1]};
  for (int64_t c = 0; c < channels; ++c) {
    affine.factors[c] /= std::sqrt(operands[3][c] + real_attribute(node, "epsilon", 1e-5F));
    affine.shifts[c] -= affine.factors[c] * operands[2][c];
  }
  return affine;
}

/// What a node does to `input`, if it only scales and shifts its channels.
std::optional<Affine> affine_of(const Network& network, const NodeProto& node, const std::string& input, int64_t rank,
                                int64_t axis, int64_t channels) {
  const bool is_first = input_of(node, 0) == input;
  if (op_of(node) == "BatchNormalization" && axis == 1) return batch_normalization(network, node, channels);
  if (!is_one_of(node, {"Add", "Mul"}) && !(is_first && is_one_of(node, {"Sub", "Div"}))) return std::nullopt;
  std::optional<PerChannel> other = per_channel(network.constant(input_of(node, is_first)), rank, axis, channels);
  if (!other) return std::nullopt;
  if (op_of(node) == "Sub") std::ranges::transform(*other, other->begin(), std::negate());
  if (is_one_of(node, {"Add", "Sub"})) return Affine{PerChannel(channels, 1), *other};
  return Affine{op_of(node) == "Div" ? reciprocals(*other) : *other, PerChannel(channels)};
}

bool is_moderate(const PerChannel& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::abs(number) < 1e12; });
}

/// What the node itself does to its sums.
std::optional<Affine> own_affine(const Network& network, const NodeProto& node, int64_t outputs) {
  std::optional<PerChannel> bias = PerChannel(outputs);
  if (!input_of(node, 2).empty()) bias = per_channel(network.constant(node.input(2)), 2, 1, outputs);
  if (!bias || !is_moderate(*bias) || integer_attribute(node, "transA", 0) != 0) return std::nullopt;
  for (double& number : *bias) number *= real_attribute(node, "beta", 1);
  return Affine{PerChannel(outputs, real_attribute(node, "alpha", 1)), *bias};
}

void give_own_constants(Network& network, NodeProto& node, const std::string& result, const Layer& layer) {
  node.set_name(origin_of(node).name);
  node.set_input(1, layer.weights);
  if (node.input_size() > 2) node.mutable_input()->RemoveLast();
  if (op_of(node) == "MatMul") {
    node.set_output(0, network.fresh_name(result + "_product"));
    network.add_node("Add", {node.output(0), layer.bias}, result + "_bias").set_output(0, result);
    return;
  }
  node.add_input(layer.bias);
  node.set_output(0, result);
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.name() == "alpha" || attribute.name() == "beta") attribute.set_f(1);
  }
}

} // namespace

void fold_constants(Network& network) {
  std::set<std::string> known;
  for (const auto& [name, tensor] : network.constants) known.insert(name);
  for (const onnx::TensorProto& tensor : network.shell.graph().initializer()) known.insert(tensor.name());
  std::erase_if(known, [&](const std::string& name) { return network.visible.contains(name); });
  // Only those that other nodes read are needed, and only floats are kept.
  std::set<std::string> from_floats;
  std::set<std::string> needed;
  for (const NodeProto& node : network.nodes) {
    const bool folds = is_one_of(node, {"Constant", "Identity", "Cast", "Reshape", "Transpose", "Squeeze", "Unsqueeze",
                                        "Flatten", "Slice", "Concat", "Neg", "Sqrt", "Add", "Sub", "Mul", "Div"}) &&
                       std::ranges::all_of(node.input(), [&](const auto& name) { return known.contains(name); }) &&
                       !network.visible.contains(node.output(0));
    if (folds) known.insert(node.output(0));
    for (const std::string& name : node.input()) {
      if (folds && (network.constant(name) != nullptr || from_floats.contains(name)))
        from_floats.insert(node.output(0));
      if (!folds && from_floats.contains(name)) needed.insert(name);
    }
  }
  if (needed.empty()) return;

  const Model folded = import_model(to_source(network), {.outputs = {needed.begin(), needed.end()}});
  for (size_t i = 0; i < folded.outputs.size(); ++i) {
    const Tensor* value = folded.graph->outputs()[i].constant();
    if (value != nullptr && value->dtype() == DType::f32) network.constants[folded.outputs[i].name] = *value;
  }
  for (NodeProto& node : network.nodes) {
    if (network.constant(node.output(0)) != nullptr) node.clear_output();
  }
  tidy(network);
}

std::map<std::string, Layer> fold_into_layers(Network& network, const Options& options,
                                              const InferredShapes& inferred) {
  const UseDef use_def(network, options);
  std::map<std::string, Layer> layers;
  for (const int position : use_def.selected()) {
    NodeProto& node = network.nodes[position];
    const std::optional<Filters> filters = filters_of(network, node);
    if (!filters || !inferred.types.contains(node.input(0)) || !inferred.types.contains(node.output(0))) continue;
    const int64_t outputs = filters->outputs();
    std::optional<Affine> total = own_affine(network, node, outputs);
    if (!total) continue;

    std::string result = node.output(0);
    const int64_t rank = inferred.types.at(result).rank();
    const int64_t axis = op_of(node) == "MatMul" ? rank - 1 : 1;
    while (const std::optional<int> reader = use_def.sole_reader(result)) {
      NodeProto& next = network.nodes[*reader];
      const std::optional<Affine> affine = affine_of(network, next, result, rank, axis, outputs);
      if (!affine || !is_moderate(affine->factors) || !is_moderate(affine->shifts)) break;
      for (int64_t c = 0; c < outputs; ++c) {
        total->factors[c] *= affine->factors[c];
        total->shifts[c] = total->shifts[c] * affine->factors[c] + affine->shifts[c];
      }
      result = next.output(0);
      next.clear_output();
    }

    const std::string stem = node.input(1);
    const Filters folded = filters->scaled({}, total->factors);
    if (use_def.sole_reader(stem)) network.constants.erase(stem);
    const Layer layer{network.add_constant(stem + "_folded", folded.weights),
                      network.add_constant(stem + "_bias", Tensor::of_reals(total->shifts)), folded, axis};
    give_own_constants(network, node, result, layer);
    layers.emplace(layer.weights, layer);
  }
  tidy(network);
  return layers;
}

} // namespace ingot::translator::quantizer
