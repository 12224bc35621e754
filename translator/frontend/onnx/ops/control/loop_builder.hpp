// Builds a loop from a function that builds one pass, and finds types that hold all that the passes carry.
#pragma once

#include "frontend/onnx/call.hpp"

namespace ingot::translator {

/// The most passes of a loop that nothing bounds: what an Index counts to on every target.
constexpr int64_t most_passes = INT32_MAX;

struct LoopStart {
  Graph& graph;
  Dim trips;
  Data carried;
  /// The node's output that each carried value ends up as, for --bound.
  std::vector<size_t> outputs;
  /// A bool scalar. Without one, only `trips` ends the loop.
  Value condition{};
};

/// What one pass gives, or all of them.
struct LoopResults {
  Data carried;
  /// Tensors that are stacked along a new first axis.
  Data collected{};
  Value condition{};
};

/// May be called several times, each with a new body, until the types of the carried values settle.
using PassBuilder = std::function<LoopResults(Graph& body, const Dim& counter, const Data& carried)>;

LoopResults build_loop(const Call& c, const LoopStart& start, const PassBuilder& build_pass);

} // namespace ingot::translator
