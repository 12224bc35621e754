#include "passes/underflow.hpp"

#include <algorithm>
#include <cmath>

#include "ir/primitives/conv.hpp"
#include "ir/primitives/matmul.hpp"
#include "ir/primitives/recurrent.hpp"
#include "ir/primitives/source.hpp"

namespace ingot::translator {
namespace {

/// Whether a layer with weights lies on each path from an input to `x`. A long search counts as no.
bool follows_layers(Value x) {
  constexpr size_t most_nodes = 256;
  std::vector<const Node*> found{x.node};
  for (size_t i = 0; i < found.size(); ++i) {
    const Node& node = *found[i];
    if (node.as<Conv>() != nullptr || node.as<MatMul>() != nullptr || node.as<Recurrent>() != nullptr) continue;
    if (node.as<Input>() != nullptr || found.size() + node.inputs.size() > most_nodes) return false;
    for (const Value input : node.inputs) {
      if (std::ranges::count(found, input.node) == 0) found.push_back(input.node);
    }
  }
  return true;
}

} // namespace

bool tolerates_underflow(Value activations, const Tensor& weights) {
  const auto is_ordinary = [](float weight) { return std::abs(weight) >= 0x1p-40F; };
  return std::ranges::any_of(weights.elements<float>(), is_ordinary) && follows_layers(activations);
}

} // namespace ingot::translator
