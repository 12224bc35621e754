// The steps of lowering. Each is defined in the file of its name.
#include "lower/lower.hpp"

#include "passes/quantization/quantized_ports.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

GraphRewrite depth_first;
GraphRewrite fuse_epilogues;
GraphRewrite fuse_maps;
GraphRewrite lift_scalars;
GraphRewrite merge_products;
GraphRewrite select_kernels;
GraphRewrite split_transposed_convs;

std::span<const Pass> lowering_passes() {
  static constexpr Pass passes[] = {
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
  };
  return passes;
}

void lower(Model& model, const Options& options) {
  run_passes(lowering_passes(), model, options);
  pack_narrow_ports(model);
  drop_unused(*model.graph);
}

} // namespace ingot::translator
