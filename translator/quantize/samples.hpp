// The data that a model is calibrated and judged on.
#pragma once

#include "frontend/onnx/file/stored_values.hpp"
#include "options.hpp"

namespace ingot::translator::quantizer {

/// The inputs of one run.
struct Sample {
  NamedTensors inputs;
  /// Where each came from, for messages.
  std::map<std::string, std::string> files;

  std::string origin() const;
};

using Samples = std::vector<Sample>;

/// A third of them are held back, and fewer than four say nothing of how the error varies.
constexpr size_t fewest_samples = 12;

/// `path` is a folder of folders with one sample each, or a folder of files with a leading axis of samples, or one such
/// file. Refuses too few samples, shapes that the model rules out, and values that are not finite.
Samples read_samples(const std::filesystem::path& path, const Source& source, const Options& options);

/// Bounds each dimension that neither the file nor the options do by its sizes in the samples.
Options with_shapes_of(const Samples& samples, const Source& source, Options options);

} // namespace ingot::translator::quantizer
