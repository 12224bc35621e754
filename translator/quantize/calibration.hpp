// Chooses how each activation and each layer's weights would be quantised, and measures what each would cost.
#pragma once

#include "quantize/equalization.hpp"
#include "quantize/instrumented_model.hpp"
#include "quantize/rounding.hpp"
#include "quantize/validator.hpp"

namespace ingot::translator::quantizer {

/// Runs the float model on all samples, for the validator too. There is one result for each activation.
std::vector<ChannelStatistics> gather_statistics(const QuantizableGraph& graph, InstrumentedModel& instrumented,
                                                 Validator& validator);

struct CalibratedActivation {
  ChannelStatistics statistics;
  Equalization equalization;
  /// After equalisation.
  Quantization quantization{};
  double nonzero_share = 1;

  /// Of the channels after equalisation.
  PerChannel means() const;
  PerChannel variances() const;
};

using Calibration = std::vector<CalibratedActivation>;

Calibration calibrate(const Network& network, const QuantizableGraph& graph, InstrumentedModel& instrumented,
                      Validator& validator);

/// For each part of the outputs, the square of the error that something causes alone. Such squares roughly add up.
using Noise = std::vector<double>;

/// What an activation counts for if it showed no error at all, as it may on a few samples.
constexpr double least_noise = 1e-10;

struct Sensitivity {
  /// Of quantising each activation, as measured.
  std::vector<Noise> activations;
  /// Of quantising each step's weights, as estimated from the activations on both sides.
  std::vector<Noise> weights;
};

/// Takes a run for each activation and each of `samples`.
Sensitivity measure_sensitivity(const QuantizableGraph& graph, const Calibration& calibration,
                                InstrumentedModel& instrumented, const Validator& validator, size_t samples);

} // namespace ingot::translator::quantizer
