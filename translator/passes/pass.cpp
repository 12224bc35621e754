#include "passes/pass.hpp"

#include <algorithm>
#include <ostream>

#include "ir/printer.hpp"

namespace ingot::translator {

void run_passes(std::span<const Pass> passes, Model& model, const Options& options) {
  const auto is_skipped = [&](std::string_view name) { return std::ranges::count(options.skipped_passes, name) > 0; };
  for (const Pass& pass : passes) {
    if (pass.is_optional && (is_skipped("all") || is_skipped(pass.name))) continue;
    if (pass.run(model, options)) dump(*model.graph, pass.name, options);
  }
}

void dump(const Graph& graph, std::string_view stage, const Options& options) {
  if (options.dump != nullptr) *options.dump << "// after " << stage << '\n' << to_string(graph) << '\n';
}

} // namespace ingot::translator
