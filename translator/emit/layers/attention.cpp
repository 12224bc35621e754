#include "ir/primitives/attention.hpp"

#include <array>

#include "emit/layer.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {
namespace {

void emit_attention(const Attention& attention, Layer& layer) {
  const Node& node = layer.node();
  const Place result{layer.output().buffer,
                     layer.output().layout.transposed(attention.heads_first(node.types[0].rank()))};
  std::vector<std::string> arguments{attention.tasks(node) > 1 ? Layer::threads() : "Serial{}",
                                     float_literal(static_cast<float>(attention.options.scale)),
                                     text("static_cast<float*>({})", layer.scratch()), layer.view(result)};
  for (size_t i = 0; i < node.inputs.size(); ++i) arguments.push_back(layer.in(i));
  if (const std::optional<Dim>& offset = attention.options.causal_offset) {
    if (node.inputs.size() == 3) arguments.emplace_back("NoMask{}");
    arguments.push_back(text("Causal{{{}}}", layer.number(*offset)));
  }

  static constexpr std::array zeros{"none", "fully_masked", "any_nan"};
  layer.include("ingot/kernels/attention.hpp");
  layer.call(
      text("attention<ZeroFor::{}, {}>", zeros[static_cast<size_t>(attention.options.zeros)], attention.tasks(node)),
      arguments);
}

} // namespace

void add_attention_layers(Emitters& emitters) { emitters.add<Attention>(emit_attention); }

} // namespace ingot::translator
