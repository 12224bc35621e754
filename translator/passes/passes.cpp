// The order of the passes. Each is defined in the file of its name.
#include "passes/passes.hpp"

#include "passes/quantization/quantized_ports.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

GraphRewrite drop_dead_channels;
GraphRewrite expand_quantization;
GraphRewrite flush_weights;
GraphRewrite fold_linear;
GraphRewrite fuse_integer_layers;
GraphRewrite hoist_slices;
ModelRewrite integer_layers;
GraphRewrite int16_layers;
GraphRewrite keep_filters_narrow;
GraphRewrite look_up_one_hot;
GraphRewrite merge_duplicates;
GraphRewrite rebuild_attention;
GraphRewrite rebuild_norms;
GraphRewrite rebuild_rotary;
GraphRewrite shrink_constants;
GraphRewrite simplify_maps;
GraphRewrite sink_transposes;
ModelRewrite store_caches;
ModelRewrite store_histories;
ModelRewrite stream_model;

std::span<const Pass> simplifying_passes() {
  static constexpr Pass passes[] = {
      // The layout of the state is part of the API.
      {.name = "store_caches", .run = store_caches, .is_optional = false},
      {"int16_layers", on_graph<int16_layers>},
      {"simplify_maps", on_graph<simplify_maps>},
      {"merge_duplicates", on_graph<merge_duplicates>},
      // The two that cannot be skipped read what a quantised model means. Without them, its integer layers would run as
      // float ones.
      {.name = "integer_layers", .run = integer_layers, .is_optional = false},
      {"keep_filters_narrow", on_graph<keep_filters_narrow>},
      {.name = "expand_quantization", .run = on_graph<expand_quantization>, .is_optional = false},
      {"rebuild_norms", on_graph<rebuild_norms>},
      {"rebuild_attention", on_graph<rebuild_attention>},
      {"rebuild_rotary", on_graph<rebuild_rotary>},
      {"hoist_slices", on_graph<hoist_slices>},
      {"store_histories", store_histories},
      {"sink_transposes", on_graph<sink_transposes>},
      {"merge_duplicates", on_graph<merge_duplicates>},
      {"drop_dead_channels", on_graph<drop_dead_channels>},
      // By now the layers are channels-last and integer ones, and so are the histories between them.
      {.name = "stream_model", .run = stream_model, .is_optional = false},
      {"fuse_integer_layers", on_graph<fuse_integer_layers>},
      {"look_up_one_hot", on_graph<look_up_one_hot>},
      {"fold_linear", on_graph<fold_linear>},
      {"flush_weights", on_graph<flush_weights>},
      {"shrink_constants", on_graph<shrink_constants>},
  };
  return passes;
}

void simplify(Model& model, const Options& options) {
  Graph& graph = *model.graph;
  drop_unused(graph);
  dump(graph, "import", options);
  describe_quantized_ports(model);
  // Passes free the constants that they replace, and count on their work being folded.
  graph.folding_allowance = INT64_MAX / 2;
  run_passes(simplifying_passes(), model, options);
}

} // namespace ingot::translator
