#include "weights/migration/translators.hpp"

#include <algorithm>

#include "lower/layers/winograd.hpp"
#include "support/process.hpp"
#include "weights/weight_file.hpp"

namespace ingot::translator {
namespace {

void collect_winograd_layers(const Graph& graph, std::vector<const Node*>& layers) {
  for (const std::unique_ptr<Node>& node : graph.nodes()) {
    if (node->as<WinogradConv>() != nullptr) layers.push_back(node.get());
    for (const Graph* body : node->primitive->bodies()) collect_winograd_layers(*body, layers);
  }
}

Tensor flat(const Tensor& tensor) { return tensor.reshaped({tensor.count()}); }

/// What the layer's member would be with other filters.
Tensor transformed(const Node& layer, const Tensor& filters) {
  const WinogradConv& conv = *layer.as<WinogradConv>();
  Graph graph;
  graph.folding_allowance = INT64_MAX / 2;
  Values inputs{graph.add_input(layer.inputs[0].type()), graph.add_constant(filters)};
  if (conv.has_bias) inputs.push_back(graph.add_input(layer.inputs[2].type()));
  Conv direct = conv;
  direct.epilogue = {};
  return flat(*winograd_conv(direct, inputs, conv.tiling).operand(1).constant());
}

} // namespace

NewTranslation::NewTranslation(const Source& source, const Options& options) {
  Translation translation = translate(source, options);
  model_ = std::move(translation.model);
  const auto take = [&](const std::string& name) {
    return std::move(std::ranges::find(translation.generated.files, name, &GeneratedFile::name)->contents);
  };
  files_ = {take(options.name + ".hpp"), take(options.name + ".weights")};
  fingerprint_ = parse_weight_file(files_.file).fingerprint;
}

std::map<size_t, const Node*> NewTranslation::winograd_layers(const std::vector<Tensor>& members) const {
  std::vector<const Node*> layers;
  collect_winograd_layers(*model_.graph, layers);
  std::map<size_t, const Node*> by_member;
  for (const Node* layer : layers) {
    for (size_t member = 0; member < members.size(); ++member) {
      if (members[member] == flat(*layer->inputs[1].constant())) by_member.emplace(member, layer);
    }
  }
  return by_member;
}

PackedWeights NewTranslation::unpack() const {
  PackedWeights weights{WeightsStruct(files_.header).split(parse_weight_file(files_.file).packed)};
  for (const auto& [member, layer] : winograd_layers(weights.members))
    weights.filters[member] = layer->as<WinogradConv>()->matrices;
  return weights;
}

std::string NewTranslation::pack(PackedWeights weights) const {
  const std::map<size_t, const Node*> layers = winograd_layers(unpack().members);
  for (const auto& [member, filters] : weights.filters)
    weights.members[member] = transformed(*layers.at(member), filters);
  return weight_file(fingerprint_, WeightsStruct(files_.header).join(weights.members));
}

TranslatedWeights OldTranslator::translate(const Source& source, const std::vector<ModelTensor>& tensors) const {
  const TemporaryFolder folder;
  const std::filesystem::path model = folder.path() / "net.onnx";
  save_with_tensors(source, tensors, model);
  const ProcessResult result = run_process(
      Command{program_, "compile", model.string(), "-o", folder.path().string(), "--weights", "file", "--quiet"} +
      flags_);
  if (!result.failure.empty()) fail("{} {} on the model:\n{}", program_, result.failure, result.output);
  if (!std::filesystem::exists(folder.path() / "net.weights"))
    fail("{} wrote no weight file; --old-ingot takes the program `ingot` of an earlier release", program_);
  return {read_file(folder.path() / "net.hpp"), read_file(folder.path() / "net.weights")};
}

} // namespace ingot::translator
