// The layers that read block-quantised weights, and lookups in packed weights.
#include "lower/layers/blocks.hpp"

#include "emit/functor.hpp"
#include "lower/layers/dense.hpp"
#include "lower/layers/widening.hpp"

namespace ingot::translator {

namespace {

std::string block_weights_text(Layer& layer, const BlockFormat& format, size_t first) {
  std::vector<std::string> tables;
  for (size_t i = 0; i < format.operand_count(); ++i) tables.push_back(layer.pointer(layer.input(first + i)));
  return text("block_quantized<{}, {}>({})", format.bits, format.block, join(tables));
}

void emit_weight_only_matmul(const PanelWeightOnlyMatMul& product, Layer& layer) {
  const auto rows = [&](const Place& place) { return layer.view(place, as_rows(place.layout).value().shape); };
  const bool is_integer = product.rounds_inputs();
  layer.include(is_integer ? "ingot/kernels/integer/block_matmul.hpp" : "ingot/kernels/dense/weight_only_matmul.hpp");
  if (is_integer) layer.multiplies_bytes();
  layer.call(is_integer ? "integer_block_matmul" : text("weight_only_matmul<{}>", product.tasks),
             {threads_for(floor_div(product.multiply_adds(layer.node()), 4)), rows(layer.input(0)),
              block_weights_text(layer, product.format, 1), rows(layer.output()),
              is_integer ? layer.scratch() : text("static_cast<float*>({})", layer.scratch()), epilogue_text(layer)});
}

void emit_widen_blocks(const WidenBlocks& widening, Layer& layer) {
  layer.include("ingot/kernels/dense/widen.hpp");
  layer.call("widen_weights", {block_weights_text(layer, widening.layout.format, 0), layer.out()});
}

void call_gather_columns(Layer& layer, const std::string& weights, int64_t columns) {
  const Dim count = element_count(layer.input(0).layout.shape);
  layer.include("ingot/kernels/indexing/gather_columns.hpp");
  layer.try_call("gather_columns", {weights, std::to_string(columns), layer.view(layer.input(0), {count}),
                                    layer.view(layer.output(), {count, layer.output().layout.shape.back()})});
}

} // namespace

void add_blocks_layers(Emitters& emitters) {
  emitters.add<PanelWeightOnlyMatMul>(emit_weight_only_matmul);
  emitters.add<WidenBlocks>(emit_widen_blocks);
  emitters.add<PanelBlockGather>([](const PanelBlockGather& lookup, Layer& layer) {
    call_gather_columns(layer, block_weights_text(layer, lookup.format, 1), lookup.format.columns);
  });
  emitters.add<PanelGather>([](const PanelGather& lookup, Layer& layer) {
    call_gather_columns(layer, layer.in(1), lookup.weight_layout.columns);
  });
}

} // namespace ingot::translator
