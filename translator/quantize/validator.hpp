// Runs models on the samples, and compares their outputs with those of the float model.
#pragma once

#include "quantize/output_error.hpp"
#include "run/loaded_model.hpp"

namespace ingot::translator::quantizer {

/// Runs a model from a reset on each sample in turn, with `controls` as further inputs, and shows `visit` the first
/// `outputs` of each run. A failure names the sample.
void run_in_order(LoadedModel& model, std::span<const Sample> samples, const NamedTensors& controls, size_t outputs,
                  const std::function<void(size_t sample, const NamedTensors&)>& visit);

class InstrumentedModel;

class Validator {
public:
  /// Holds back a third of the samples: the last ones if the model has state, and else ones from all over.
  Validator(const Network& network, Options options, Toolchain toolchain, Samples samples);

  /// Runs the float model on all samples, and shows `visit` the activations of those for calibration.
  void record(InstrumentedModel& instrumented, const std::function<void(size_t activation, const Tensor&)>& visit);

  std::span<const Sample> calibration() const { return std::span(samples_).first(split_); }
  std::span<const Sample> held_back() const { return std::span(samples_).subspan(split_); }
  const std::vector<Part>& parts() const { return parts_; }

  /// Of the instrumented model as it is set, on the first samples for calibration. There is one for each part.
  std::vector<OutputError> errors_of(InstrumentedModel& instrumented, size_t samples) const;
  /// Builds a model, and runs it on the samples that were held back.
  std::vector<OutputError> errors_of(const Source& source, const PortQuantizations& ports = {}) const;

private:
  const Network& network_;
  Options options_;
  Toolchain toolchain_;
  Samples samples_;
  size_t split_;
  std::vector<NamedTensors> expected_;
  std::vector<Part> parts_;
};

const OutputError& worst_of(const std::vector<OutputError>& errors);

} // namespace ingot::translator::quantizer
