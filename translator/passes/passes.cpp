// The order of the passes. Each is defined in the file of its name, and tells whether it changed the graph.
#include "passes/passes.hpp"

#include <algorithm>
#include <ostream>

#include "ir/printer.hpp"
#include "passes/quantization/integer_layers.hpp"
#include "passes/quantization/quantized_ports.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

using PassFunction = bool(Graph&, const Options&);

PassFunction depth_first;
PassFunction drop_dead_channels;
PassFunction flush_weights;
PassFunction fold_linear;
PassFunction fuse_epilogues;
PassFunction fuse_integer_layers;
PassFunction fuse_maps;
PassFunction integer_layers;
PassFunction lift_scalars;
PassFunction look_up_one_hot;
PassFunction select_kernels;
PassFunction expand_quantization;
PassFunction merge_duplicates;
PassFunction merge_products;
PassFunction order_for_memory;
PassFunction rebuild_attention;
PassFunction rebuild_norms;
PassFunction shrink_constants;
PassFunction simplify_maps;
PassFunction sink_transposes;

namespace {

struct Pass {
  const char* name;
  PassFunction* run;
  /// The kernels cannot do without it.
  bool required = false;
};

// clang-format off
constexpr Pass passes[] = {
    {"simplify_maps", simplify_maps},
    {"merge_duplicates", merge_duplicates},
    {"integer_layers", integer_layers},
    {"expand_quantization", expand_quantization, true},
    {"rebuild_norms", rebuild_norms},
    {"rebuild_attention", rebuild_attention},
    {"sink_transposes", sink_transposes},
    {"merge_duplicates", merge_duplicates},
    {"drop_dead_channels", drop_dead_channels},
    {"fuse_integer_layers", fuse_integer_layers},
    {"look_up_one_hot", look_up_one_hot},
    {"fold_linear", fold_linear},
    {"flush_weights", flush_weights},
    {"shrink_constants", shrink_constants},
    {"lift_scalars", lift_scalars, true},
    {"fuse_maps", fuse_maps},
    {"select_kernels", select_kernels, true},
    {"lift_scalars", lift_scalars, true},
    {"fuse_maps", fuse_maps},
    {"fuse_epilogues", fuse_epilogues},
    {"depth_first", depth_first},
    {"merge_products", merge_products},
    {"order_for_memory", order_for_memory},
};
// clang-format on

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void dump(const Graph& graph, std::string_view stage, const Options& options) {
  if (options.dump != nullptr) *options.dump << "// after " << stage << '\n' << to_string(graph) << '\n';
}

} // namespace

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const Pass& pass : passes) {
    if (!pass.required && !contains(names, pass.name)) names.emplace_back(pass.name);
  }
  return names;
}

void optimize(Model& model, const Options& options) {
  const std::vector<std::string>& skipped = options.skipped_passes;
  for (const std::string& name : skipped) {
    if (name != "all" && !contains(pass_names(), name))
      fail("there is no pass {} to skip; choose from all, {}", quoted_name(name), join(pass_names()));
  }
  Graph& graph = *model.graph;
  const auto drop_unused = [&] { rewrite(graph, [](Node& /*node*/) { return std::nullopt; }); };
  drop_unused();
  dump(graph, "import", options);
  describe_quantized_ports(model);
  // Passes free the constants that they replace, and count on their work being folded.
  graph.folding_allowance = INT64_MAX / 2;
  for (const Pass& pass : passes) {
    if (!pass.required && (contains(skipped, "all") || contains(skipped, pass.name))) continue;
    if (pass.run(graph, options)) dump(graph, pass.name, options);
    if (pass.run == integer_layers) model.float_layers = float_layers(graph);
  }
  pack_narrow_ports(model);
  drop_unused();
}

} // namespace ingot::translator
