// Which nodes of a network write and read each tensor, and what the importer knows of those tensors.
#pragma once

#include "quantize/network.hpp"

namespace ingot::translator::quantizer {

/// Nodes are known by their positions in a tidy network.
class UseDef {
public:
  UseDef(const Network& network, const Options& options);

  /// The nodes between the cuts that the options make, in order.
  const std::vector<int>& selected() const { return selected_; }
  bool is_selected(int node) const { return std::ranges::binary_search(selected_, node); }
  /// Among the selected nodes.
  std::optional<int> writer(const std::string& name) const;
  const std::set<int>& readers(const std::string& name) const;
  /// The selected node that reads a tensor, if no other node does and the user cannot see it.
  std::optional<int> sole_reader(const std::string& name) const;

private:
  std::set<std::string> visible_;
  std::vector<int> selected_;
  std::map<std::string, int> writers_;
  std::map<std::string, std::set<int>> readers_;
};

/// Those of --output, or else the model's own.
std::vector<std::string> chosen_outputs(const Network& network, const Options& options);

struct InferredShapes {
  /// Of the inputs, and of the tensors that selected nodes compute at run time.
  std::map<std::string, Type> types;
  /// Of one run at the largest sizes.
  double multiply_adds = 0;
};

InferredShapes infer_shapes(const Network& network, const Options& options);

} // namespace ingot::translator::quantizer
