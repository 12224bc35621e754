// Builds a model as a shared library and runs it in this process, for work that takes thousands of runs.
#pragma once

#include "run/program.hpp"

namespace ingot::translator {

class LoadedModel {
public:
  /// `model` was imported with these options.
  LoadedModel(Model model, Options options, Toolchain toolchain);

  const Model& model() const { return unit_.model; }

  /// Gives the first `outputs` of the model's outputs, which must include those that are state.
  NamedTensors run(NamedTensors inputs, size_t outputs = SIZE_MAX);
  /// What the next run gets in place of those inputs, by their names.
  const NamedTensors& state() const { return state_; }
  /// The next run takes its state from its inputs, if they have it.
  void reset() { state_.clear(); }

private:
  Unit unit_;
  std::shared_ptr<void> library_;
  int (*entry_)(void* const*) = nullptr;
  /// For each argument. It is kept from one run to the next, since fresh pages cost more than many a layer.
  std::vector<std::vector<char>> memory_;
  NamedTensors state_;
};

} // namespace ingot::translator
