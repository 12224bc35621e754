// The float model, built once, with its activations laid open: each can be read, or rounded as if it were quantised.
#pragma once

#include "quantize/quantizable_graph.hpp"
#include "quantize/samples.hpp"
#include "quantize/statistics.hpp"
#include "run/loaded_model.hpp"

namespace ingot::translator::quantizer {

class InstrumentedModel {
public:
  InstrumentedModel(Network network, const QuantizableGraph& graph, Options options, const Toolchain& toolchain);

  /// Shows `visit` the model's outputs for each sample.
  void run(std::span<const Sample> samples, const std::function<void(size_t sample, const NamedTensors&)>& visit);
  /// Also shows each activation, with its channels last.
  void observe(
      std::span<const Sample> samples, const std::function<void(size_t activation, const Tensor&)>& visit,
      const std::function<void(const NamedTensors&)>& visit_outputs = [](const NamedTensors&) {});
  const NamedTensors& state() const { return model_->state(); }

  /// From now on rounds this activation and no other. Each channel is quantised after a division by its factor.
  void round_only(size_t activation, Quantization quantization, const PerChannel& factors);

private:
  /// Each activation has a stretch of one input: its lowest and highest integer, and each channel's step and its
  /// reciprocal. While all are zero, it is not rounded.
  struct Tap {
    std::string output;
    int64_t offset;
    int64_t channels;
  };

  void add_rounding(Network& network, const Activation& activation, const Tap& tap, const Splice& splice) const;

  std::string controls_name_;
  Tensor controls_;
  std::vector<Tap> taps_;
  std::unique_ptr<LoadedModel> model_;
};

} // namespace ingot::translator::quantizer
