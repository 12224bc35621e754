#include "quantize/quantizable_graph.hpp"

#include "ops/integer/integer_conv.hpp"
#include "quantize/placement.hpp"

namespace ingot::translator::quantizer {
namespace {

using Kind = Step::Kind;

/// A step whose tensors are still known by name.
struct NamedStep {
  Step step;
  std::vector<std::string> inputs;
  std::string output;
};

class StepFinder {
public:
  StepFinder(const Network& network, const UseDef& use_def, const InferredShapes& inferred,
             std::map<std::string, Layer> layers, Goal goal)
      : network_(network), use_def_(use_def), types_(inferred.types), layers_(std::move(layers)), goal_(goal) {}

  std::vector<NamedStep> find_all() const {
    std::vector<NamedStep> steps;
    std::set<int> taken;
    for (const int position : use_def_.selected()) {
      if (taken.contains(position)) continue;
      for (const std::string& output : network_.nodes[position].output()) {
        const std::optional<NamedStep> found = step_at(position, output);
        if (!found || !is_activation(found->output)) continue;
        if (!std::ranges::all_of(found->inputs, [&](const std::string& name) { return is_activation(name); })) continue;
        taken.insert(found->step.nodes.begin(), found->step.nodes.end());
        steps.push_back(*found);
      }
    }
    return steps;
  }

private:
  bool is_activation(const std::string& name) const {
    const auto type = types_.find(name);
    return type != types_.end() && type->second.dtype == DType::f32 && element_count(type->second.shape).upper() > 0;
  }

  std::optional<double> number(const std::string& name) const {
    const Tensor* constant = network_.constant(name);
    return constant != nullptr && constant->count() == 1 ? std::optional(constant->real(0)) : std::nullopt;
  }

  /// The operands of an elementwise node that are not single numbers. None for any other node.
  std::vector<std::string> elementwise_operands(const NodeProto& node) const {
    std::vector<std::string> operands;
    if (!is_one_of(node, {"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Erf",
                          "Gelu", "Elu",       "Selu", "Mish",    "Softplus",    "Swish",     "Abs",  "Neg",
                          "Add",  "Sub",       "Mul",  "Div",     "Pow",         "Min",       "Max"})) {
      return operands;
    }
    std::ranges::copy_if(node.input(), std::back_inserter(operands),
                         [&](const std::string& name) { return !name.empty() && !number(name); });
    return operands;
  }

  std::optional<NamedStep> step_at(int position, const std::string& output) const {
    const NodeProto& node = network_.nodes[position];
    const auto simple = [&](Kind kind, const std::vector<std::string>& inputs) {
      return NamedStep{{kind, {position}}, inputs, output};
    };
    if (const auto layer = layers_.find(input_of(node, 1)); layer != layers_.end()) {
      const Filters& filters = layer->second.filters;
      if (filters.weights.rank() > 4 || filters.channels() * filters.taps() > deepest_integer_product)
        return std::nullopt;
      NamedStep found = simple(Kind::layer, {node.input(0)});
      found.step.layer = layer->second;
      found.step.passes_factors = true;
      if (op_of(node) == "MatMul") extend(found, use_def_.sole_reader(output).value());
      return with_clamp(found);
    }
    if (!is_activation(output)) return std::nullopt;
    if (goal_ == Goal::size && is_plain_recurrence(network_, node)) {
      const auto is_result = [&](const std::string& name) { return is_activation(name); };
      if (output == *std::ranges::find_if(node.output(), is_result)) return simple(Kind::recurrence, {node.input(0)});
    }
    if (op_of(node) == "Concat") return simple(Kind::concat, {node.input().begin(), node.input().end()});

    const std::vector<std::string> operands = elementwise_operands(node);
    if (std::set(operands.begin(), operands.end()).size() == 1) return table_from(position, operands[0]);
    if (is_one_of(node, {"Add", "Sub", "Mul"}) && operands.size() == 2) {
      NamedStep found = simple(op_of(node) == "Mul" ? Kind::product : Kind::sum, operands);
      found.step.passes_factors =
          found.step.kind == Kind::sum && std::ranges::all_of(operands, [&](const std::string& name) {
            return is_activation(name) && types_.at(name) == types_.at(output);
          });
      return with_clamp(found);
    }
    const std::optional<Kind> kind = is_activation(input_of(node, 0)) ? kind_of_unary(node) : std::nullopt;
    if (!kind) return std::nullopt;
    NamedStep found = simple(*kind, {node.input(0)});
    const Shape& before = types_.at(node.input(0)).shape;
    const Shape& after = types_.at(output).shape;
    found.step.passes_factors = !is_one_of(node, {"Transpose", "Slice"}) && before.size() > 1 && after.size() > 1 &&
                                before[0] == after[0] && before[1] == after[1];
    return found;
  }

  std::optional<Kind> kind_of_unary(const NodeProto& node) const {
    const onnx::AttributeProto* mode = find_attribute(node, "mode");
    const bool is_planar = types_.at(node.input(0)).rank() <= 4;
    if (is_one_of(node, {"Identity", "Dropout", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice",
                         "Split", "DepthToSpace", "SpaceToDepth"}) ||
        (is_planar && node.output_size() == 1 && is_one_of(node, {"MaxPool", "GlobalMaxPool"}))) {
      return Kind::move;
    }
    if (is_planar && is_one_of(node, {"AveragePool", "GlobalAveragePool", "ReduceMean"})) return Kind::average;
    if (op_of(node) == "Pad" && (input_of(node, 2).empty() || number(node.input(2)) == 0.0)) return Kind::pad;
    if (op_of(node) != "Resize" || integer_attribute(node, "antialias", 0) != 0) return std::nullopt;
    if (mode == nullptr || mode->s() == "nearest") return Kind::move;
    return mode->s() == "linear" && is_planar ? std::optional(Kind::average) : std::nullopt;
  }

  void extend(NamedStep& found, int position) const {
    found.step.nodes.push_back(position);
    found.output = network_.nodes[position].output(0);
  }

  NamedStep with_clamp(NamedStep found) const {
    const std::optional<int> reader = use_def_.sole_reader(found.output);
    if (!reader) return found;
    const NodeProto& node = network_.nodes[*reader];
    if (!is_one_of(node, {"Relu", "Clip"}) || elementwise_operands(node).size() != 1) return found;
    extend(found, *reader);
    found.step.has_ceiling = op_of(node) == "Clip";
    if (found.step.has_ceiling && number(input_of(node, 1)) != 0.0) found.step.passes_factors = false;
    return found;
  }

  /// The most nodes from `first` on that compute one function of `source`, and whose other results nothing else reads.
  NamedStep table_from(int first, const std::string& source) const {
    NamedStep growing{{Kind::table, {}}, {source}, ""};
    NamedStep longest = growing;
    std::set<std::string> reached{source};
    std::set<int> waiting(use_def_.readers(source).find(first), use_def_.readers(source).end());
    std::set<int> owed; // The readers of all results but the last.
    while (!waiting.empty() && !network_.visible.contains(growing.output)) {
      const int position = waiting.extract(waiting.begin()).value();
      const std::vector<std::string> operands = elementwise_operands(network_.nodes[position]);
      const auto is_reached = [&](const std::string& name) { return reached.contains(name); };
      if (operands.empty() || !std::ranges::all_of(operands, is_reached) || !use_def_.is_selected(position)) continue;
      extend(growing, position);
      owed.erase(position);
      if (owed.empty()) longest = growing;
      reached.insert(growing.output);
      for (std::set<int>* nodes : {&waiting, &owed})
        nodes->insert(use_def_.readers(growing.output).begin(), use_def_.readers(growing.output).end());
    }
    longest.step.passes_factors =
        longest.step.nodes.size() == 1 && is_one_of(network_.nodes[first], {"Relu", "LeakyRelu"});
    return longest;
  }

  const Network& network_;
  const UseDef& use_def_;
  const std::map<std::string, Type>& types_;
  std::map<std::string, Layer> layers_;
  Goal goal_;
};

void find_channel_axes(QuantizableGraph& graph) {
  for (const Step& step : graph.steps) {
    if (!step.layer) continue;
    graph.activations[step.output].channel_axis = step.layer->channel_axis;
    Activation& input = graph.activations[step.inputs[0]];
    if (!input.channel_axis && input.type.shape[step.layer->channel_axis].is_constant())
      input.channel_axis = step.layer->channel_axis;
  }
  for (Step& step : graph.steps) {
    if (step.layer) continue;
    const std::optional<int64_t> axis = graph.activations[step.inputs[0]].channel_axis;
    Activation& output = graph.activations[step.output];
    const bool is_elementwise = step.kind == Kind::table || step.kind == Kind::sum;
    if (axis != 1 && !is_elementwise) step.passes_factors = false;
    if (step.passes_factors && !output.channel_axis) output.channel_axis = axis;
  }
}

QuantizableGraph connect(const std::vector<NamedStep>& steps, const Network& network, const UseDef& use_def,
                         const InferredShapes& inferred, const std::set<std::string>& ports) {
  QuantizableGraph graph;
  std::map<std::string, size_t> positions;
  const auto position_of = [&](const std::string& name) {
    const auto [entry, is_new] = positions.emplace(name, positions.size());
    const Type& type = inferred.types.at(name);
    if (is_new)
      graph.activations.push_back({name, type, double(element_count(type.shape).upper()), use_def.writer(name)});
    return entry->second;
  };
  std::set<int> nodes;
  for (const auto& [found, inputs, output] : steps) {
    const size_t position = graph.steps.size();
    Step& step = graph.steps.emplace_back(found);
    for (const std::string& name : inputs) step.inputs.push_back(position_of(name));
    step.output = position_of(output);
    for (const size_t input : step.inputs) graph.activations[input].readers.push_back(position);
    graph.activations[step.output].writer = position;
    nodes.insert(step.nodes.begin(), step.nodes.end());
  }
  for (const std::string& name : ports) position_of(name);
  for (Activation& activation : graph.activations) {
    activation.is_port = ports.contains(activation.name);
    activation.has_other_readers = (activation.node && network.visible.contains(activation.name)) ||
                                   std::ranges::any_of(use_def.readers(activation.name), [&](int node) {
                                     return !nodes.contains(node) && !is_one_of(network.nodes[node], {"Shape", "Size"});
                                   });
  }
  find_channel_axes(graph);
  return graph;
}

} // namespace

bool is_plain_recurrence(const Network& network, const NodeProto& node) {
  if (!is_one_of(node, {"LSTM", "GRU"})) return false;
  for (const int position : {1, 2}) {
    const Tensor* weights = network.constant(input_of(node, position));
    const auto is_finite = [](float weight) { return std::isfinite(weight); };
    if (weights == nullptr || weights->rank() != 3 || !std::ranges::all_of(weights->elements<float>(), is_finite))
      return false;
  }
  const onnx::AttributeProto* functions = find_attribute(node, "activations");
  for (int i = 0; functions != nullptr && i < functions->strings_size(); ++i) {
    if (functions->strings(i) != (i % (op_of(node) == "GRU" ? 2 : 3) == 0 ? "Sigmoid" : "Tanh")) return false;
  }
  constexpr int lengths = 4, peepholes = 7;
  return input_of(node, lengths).empty() && input_of(node, peepholes).empty() &&
         find_attribute(node, "clip") == nullptr && integer_attribute(node, "input_forget", 0) == 0;
}

QuantizableGraph find_quantizable(Network& network, const Options& options, const InferredShapes& inferred,
                                  const std::set<std::string>& ports) {
  std::map<std::string, Layer> layers = fold_into_layers(network, options, inferred);
  const UseDef use_def(network, options);
  const std::vector<NamedStep> steps =
      StepFinder(network, use_def, inferred, std::move(layers), options.goal).find_all();
  const Placement fullest = place(connect(steps, network, use_def, inferred, ports), Choice(steps.size(), true));
  std::vector<NamedStep> reachable;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (fullest.is_integer[i]) reachable.push_back(steps[i]);
  }
  return connect(reachable, network, use_def, inferred, ports);
}

Splice splice_for_all(Network& network, const Activation& activation) {
  const std::string before = network.fresh_name(activation.name + "_float");
  std::ranges::replace(*network.nodes[activation.node.value()].mutable_output(), activation.name, before);
  return {before, activation.name};
}

Splice splice_for(Network& network, const Activation& activation, const std::vector<const Step*>& readers) {
  const std::string after = network.fresh_name(activation.name + "_rounded");
  for (const Step* step : readers) {
    for (const int node : step->nodes)
      std::ranges::replace(*network.nodes[node].mutable_input(), activation.name, after);
  }
  return {activation.name, after};
}

} // namespace ingot::translator::quantizer
