// Quantises a model: reads ONNX, measures on samples what narrower numbers cost, and writes ONNX.
#pragma once

#include "ir/model.hpp"
#include "quantize/samples.hpp"
#include "run/toolchain.hpp"

namespace ingot::translator::quantizer {

/// From narrow to wide.
enum class Format : uint8_t { int4, int8, float16, float32 };

std::string format_name(Format format);

constexpr double default_max_error = 0.05;

struct Settings {
  /// Of the relative RMS error of each output. Weights alone have no budget unless one is given.
  std::optional<double> max_error;
  /// Narrows the weights to this, and leaves the activations in float.
  std::optional<Format> weights_only;
  bool int8_ports = false;
  /// Builds the models that are measured. Its flags also tell which processor the result is for.
  Toolchain toolchain;
  /// Hears of each step as it starts.
  std::function<void(const std::string&)> on_step = [](const std::string&) {};
};

/// Of an output, or of one part of an output that joins unlike ranges.
struct OutputError {
  std::string name;
  /// The relative RMS error, or for integers and strings the share of elements that differ.
  double error = 0;
  /// What the error on many more such samples is unlikely to exceed.
  double bound = 0;
  /// For class scores: how often the largest is the same.
  std::optional<double> top1_agreement{};
};

struct LayerOutcome {
  Origin origin;
  Format format = Format::float32;
  /// Why it is wider than was asked for, or empty.
  std::string reason{};
  /// An estimate of the worst output's error if only this layer were quantised. With weights alone, their own error.
  std::optional<double> error{};
};

using PortQuantizations = std::map<std::string, PortQuantization>;

struct QuantizedModel {
  Source model{};
  /// Why the model is the original, or empty if it is not.
  std::string why_unchanged{};
  std::optional<double> max_error{};
  size_t calibration_samples = 0;
  size_t held_back_samples = 0;
  std::vector<OutputError> outputs{};
  std::vector<LayerOutcome> layers{};
  /// The inputs and outputs that became int8.
  PortQuantizations ports{};
  /// The float build's time over the quantised one's, by the cost model.
  std::optional<double> estimated_speedup{};
  std::vector<std::string> notes{};
};

/// Only weights can be quantised without samples. With samples, the options must bound their shapes.
QuantizedModel quantize_model(const Source& source, const Options& options, Samples samples, const Settings& settings);

/// Gives the bytes written. If one file cannot hold the weights, they go to PATH.data.
int64_t write_model(const Source& model, const std::filesystem::path& path);

} // namespace ingot::translator::quantizer
