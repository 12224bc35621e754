// Judges the outputs of one run, by what the model's precision allows.
#pragma once

#include "run/data/data_set.hpp"
#include "run/verify/compare.hpp"

namespace ingot::translator {

struct ModelRun {
  const Source& source;
  const Options& options;
  const Model& model;
  const NamedTensors& inputs;
  const NamedTensors& outputs;
};

/// Where expected outputs come from: files, or ONNX Runtime or the evaluator.
enum class Reference : uint8_t { data, oracle };

struct Expectation {
  NamedTensors outputs;
  Reference reference;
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

Assessment assess(const ModelRun& model_run, const Expectation& expectation);

} // namespace ingot::translator
