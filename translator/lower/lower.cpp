// The steps of lowering. Each is defined in the file of its name, or in narrow_weights.cpp.
#include "lower/lower.hpp"

#include "lower/narrow_weights.hpp"
#include "passes/quantization/quantized_ports.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {

GraphRewrite depth_first;
GraphRewrite fuse_epilogues;
GraphRewrite fuse_maps;
ModelRewrite integer_recurrences;
GraphRewrite lift_scalars;
GraphRewrite merge_products;
GraphRewrite multiply_in_bfloat16;
GraphRewrite narrow_keys;
GraphRewrite read_last_states;
ModelRewrite rebuild_lstm8;
GraphRewrite select_kernels;
GraphRewrite share_embeddings;
GraphRewrite split_transposed_convs;
GraphRewrite step_recurrences;

std::span<const Pass> lowering_passes() {
  static constexpr Pass passes[] = {
      {"share_embeddings", on_graph<share_embeddings>},
      {"read_last_states", on_graph<read_last_states>},
      {"integer_recurrences", integer_recurrences},
      {"rebuild_lstm8", rebuild_lstm8},
      {"narrow_keys", on_graph<narrow_keys>},
      {"narrow_tables", on_graph<narrow_tables>},
      {.name = "lift_scalars", .run = on_graph<lift_scalars>, .is_optional = false},
      {"fuse_maps", on_graph<fuse_maps>},
      {.name = "split_transposed_convs", .run = on_graph<split_transposed_convs>, .is_optional = false},
      {.name = "select_kernels", .run = on_graph<select_kernels>, .is_optional = false},
      // Some kernels come with maps of their own.
      {.name = "lift_scalars", .run = on_graph<lift_scalars>, .is_optional = false},
      {"fuse_maps", on_graph<fuse_maps>},
      {"fuse_epilogues", on_graph<fuse_epilogues>},
      {"depth_first", on_graph<depth_first>},
      {"merge_products", on_graph<merge_products>},
      {.name = "multiply_in_bfloat16", .run = on_graph<multiply_in_bfloat16>, .is_optional = false},
      {"fuse_maps", on_graph<fuse_maps>},
      {"find_narrow_weights", find_narrow_weights},
      {"narrow_weights", on_graph<narrow_weights>},
      {"step_recurrences", on_graph<step_recurrences>},
  };
  return passes;
}

void lower(Model& model, const Options& options) {
  if (target_of(options).has_room_for_weights) model.narrow_weight_bytes = narrow_weight_bytes(*model.graph);
  run_passes(lowering_passes(), model, options);
  pack_narrow_ports(model);
  drop_unused(*model.graph);
}

} // namespace ingot::translator
