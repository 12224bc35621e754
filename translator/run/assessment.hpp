// Judges the outputs of one run, by what the model's precision allows.
#pragma once

#include "run/compare.hpp"
#include "run/data.hpp"

namespace ingot::translator {

/// A run of a model.
struct Specimen {
  const Source& source;
  const Options& options;
  const Model& model;
  const NamedTensors& inputs;
  const NamedTensors& outputs;
};

struct Expectation {
  NamedTensors outputs;
  /// Whether they are from files, and not from an oracle.
  bool is_stored;
  std::function<Tolerance(const std::string& output)> tolerance_for;
};

struct Assessment {
  /// A line for each tensor that differs.
  std::vector<std::string> problems;
  double largest_error = 0;
  std::vector<std::string> notes;
  /// For each output that was compared, how much a match says.
  std::map<std::string, Evidence> evidence;
};

Assessment assess(const Specimen& specimen, const Expectation& expectation);

} // namespace ingot::translator
