// Where every tensor lives, and the calls and copies that run.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct Options;

struct Buffer {
  /// An input that is carried lives in the buffer of its output.
  enum class Kind : uint8_t { workspace, input, output, constant };

  Kind kind;
  DType dtype;
  size_t port = 0; ///< The position of an input or output.
  Tensor constant{};
  /// For an input or output: whether the workspace has room for it, which the caller may use or not.
  bool has_room = false;
  // For the workspace.
  int64_t bytes = 0;
  int64_t offset = 0;
  size_t first_step = 0;
  size_t last_step = 0;
};

struct Place {
  size_t buffer;
  Layout layout;
  bool operator==(const Place&) const = default;
};

struct Step;

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  int64_t workspace_bytes = 0;
  int64_t peak_live_bytes = 0;
  /// The nodes of the steps that are not in the graph.
  std::vector<std::shared_ptr<const Node>> copies;
};

/// One call of a kernel. Views and concatenations have none.
struct Step {
  const Node* node;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  /// A buffer of the primitive's scratch bytes, followed at `bodies_offset` by the workspace that its bodies share.
  std::optional<size_t> scratch{};
  int64_t bodies_offset = 0;
  std::vector<Plan> bodies{};
};

/// What the start of the workspace, and so of every buffer in it, is a multiple of.
int64_t workspace_alignment(const Options& options);

/// `sizes` are those that are known before the graph runs.
Plan plan(const Graph& graph, const std::vector<SymbolPtr>& sizes, const Options& options);

} // namespace ingot::translator
