#include "ops/dense/attention.hpp"

#include <array>

#include "emit/layer.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {
namespace {

std::string band_of(const Band& band, Layer& layer) {
  return text("Band<Hiding::{}{}>{{{}, {}, {}}}", band.hiding == Hiding::add ? "add" : "replace",
              band.first ? ", Index" : "", band.first ? layer.number(*band.first) : "{}", layer.number(band.last),
              element_expression(Tensor::scalar(band.filler, DType::f32), 0));
}

void emit_attention(const Attention& attention, Layer& layer) {
  const Node& node = layer.node();
  const Place result{layer.output().buffer,
                     layer.output().layout.transposed(attention.heads_first(node.types[0].rank()))};
  std::vector<std::string> arguments{attention.tasks(node) > 1 ? Layer::threads() : "Serial{}",
                                     float_literal(static_cast<float>(attention.options.scale)),
                                     text("static_cast<float*>({})", layer.scratch()), layer.view(result)};
  for (size_t i = 0; i < 3; ++i) arguments.push_back(layer.in(i));
  const std::optional<Band>& band = attention.options.band;
  if (node.inputs.size() > 3 || band) arguments.push_back(attention.has_bias ? layer.in(3) : "NoMask{}");
  if (attention.has_cover || band) arguments.push_back(band ? band_of(*band, layer) : "AllKeys{}");
  if (attention.has_cover) arguments.push_back(layer.in(node.inputs.size() - 1));

  static constexpr std::array zeros{"none", "fully_masked", "any_nan"};
  layer.include("ingot/kernels/dense/attention.hpp");
  layer.call(
      text("attention<ZeroFor::{}, {}>", zeros[static_cast<size_t>(attention.options.zeros)], attention.tasks(node)),
      arguments);
}

} // namespace

void add_attention_layers(Emitters& emitters) { emitters.add<Attention>(emit_attention); }

} // namespace ingot::translator
