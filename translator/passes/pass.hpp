// A named rewrite of a model, and the running of a list of them.
#pragma once

#include <span>

#include "ir/model.hpp"
#include "options.hpp"

namespace ingot::translator {

/// Tells whether it changed the model. It may add ports and state, through ir/ports.hpp.
using ModelRewrite = bool(Model&, const Options&);
/// Most passes need only the graph.
using GraphRewrite = bool(Graph&, const Options&);

template <GraphRewrite Rewrite> bool on_graph(Model& model, const Options& options) {
  return Rewrite(*model.graph, options);
}

struct Pass {
  std::string_view name;
  ModelRewrite* run;
  /// Whether --skip-pass may leave it out, which costs nothing but speed or memory.
  bool is_optional = true;
};

void run_passes(std::span<const Pass> passes, Model& model, const Options& options);

/// Prints the graph for --dump-passes.
void dump(const Graph& graph, std::string_view stage, const Options& options);

} // namespace ingot::translator
