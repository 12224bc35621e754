// What a translation costs, layer by layer and buffer by buffer.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Counts are for the largest sizes, and for one pass through a loop.
struct LayerReport {
  std::string kernel;
  std::vector<Origin> origins;
  std::vector<Type> outputs;
  int64_t multiply_adds = 0;
  int64_t bytes_read = 0; ///< Without the weights.
  int64_t bytes_written = 0;
  int64_t weight_bytes = 0;
  int64_t depth = 0; ///< How many branches and loops it is inside.
  /// With `outputs`, these give the counts for smaller sizes.
  Dim multiply_adds_formula{};
  std::vector<Type> inputs{}; ///< Without the weights.
};

/// A part of the main graph's workspace, in use from one layer to another, both included.
struct BufferReport {
  std::string name;
  int64_t offset;
  int64_t bytes;
  size_t first_layer;
  size_t last_layer;
};

struct Report {
  std::vector<LayerReport> layers;
  std::vector<BufferReport> buffers;
  /// Of the inputs and outputs that have room in the workspace, by position.
  std::map<size_t, int64_t> input_offsets;
  std::map<size_t, int64_t> output_offsets;
  int64_t workspace_bytes = 0;
  /// The most bytes in use at one time: what no placement could go below.
  int64_t peak_live_bytes = 0;
  int64_t weight_bytes = 0;
  /// Whether a layer that ends a run leaves its description in the workspace.
  bool notes_failures = false;
};

} // namespace ingot::translator
