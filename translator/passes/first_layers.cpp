#include "passes/first_layers.hpp"

#include <algorithm>

#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/recurrent.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

bool is_layer(const Node& node) {
  return node.as<Conv>() != nullptr || node.as<MatMul>() != nullptr || node.as<Recurrent>() != nullptr;
}

} // namespace

bool follows_layers(Value x) {
  constexpr size_t most_nodes = 256;
  std::vector<const Node*> found{x.node};
  for (size_t i = 0; i < found.size(); ++i) {
    const Node& node = *found[i];
    if (is_layer(node)) continue;
    if (node.as<Input>() != nullptr || found.size() + node.inputs.size() > most_nodes) return false;
    for (const Value input : node.inputs) {
      if (std::ranges::count(found, input.node) == 0) found.push_back(input.node);
    }
  }
  return true;
}

} // namespace ingot::translator
