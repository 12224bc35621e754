// How each primitive streams. A rule refuses with fail(), and gives only the reason.
#pragma once

#include "passes/streaming/clip.hpp"
#include "passes/streaming/stream.hpp"

namespace ingot::translator {

/// One node of the whole clip's graph, some of whose operands or sizes depend on time.
struct StreamedNode {
  Node& node;
  Clip& clip;
  const Streaming& streaming;
  Streams& streams;
  const std::unordered_map<Value, Stream, ValueHash>& known;

  Graph& graph() const { return *node.graph; }
  bool is_stream(size_t operand) const { return known.contains(node.inputs[operand]); }
  const Stream& operand(size_t position) const;
  /// An operand that is one sequence along `axis`, for a rule that relates its steps.
  const Stream& sequence(size_t position) const;
  int64_t result_axis(size_t output = 0) const { return clip.time_axis(node.types[output].shape); }
  /// What one run has of an extent that grows with the clip.
  Dim steps_of(const Dim& extent) const { return streams.ticks() * clip.growth(extent, streaming.tick()); }
  int64_t steps_in_period(const Dim& extent) const { return clip.growth(extent, streaming.period); }

  /// For a node that treats each step alone: lines up the operands, and applies `function` to their steps.
  std::vector<Stream> stepwise(const std::function<Values(const Values&)>& function) const;
  /// The same with the node's own primitive.
  std::vector<Stream> stepwise() const;
};

/// A stream for each of the first outputs. A rule gives none for a primitive that is not its own.
using StreamRule = std::vector<Stream>(const StreamedNode&);

StreamRule stream_layout;
StreamRule stream_window;
StreamRule stream_recurrence;
StreamRule stream_attention;
StreamRule stream_by_table;
StreamRule stream_stepwise;

/// Whether a rule takes an operand as a table for the whole clip, or leaves it out, so that it need not stream.
bool is_read_whole(const Node& node, size_t operand, const Clip& clip);

} // namespace ingot::translator
