// How far a model's outputs are from the expected ones.
#pragma once

#include "quantize/network.hpp"
#include "quantize/quantize.hpp"

namespace ingot::translator::quantizer {

/// An output, or those of its slices along one axis whose values are of like size.
struct Part {
  std::string output;
  int64_t axis = 0;
  /// For each position along the axis, whether it belongs. Empty for the whole output.
  std::vector<bool> slices{};

  /// "boxes", or "detections[:, :, 0:4]".
  std::string name() const;
};

/// Splits each output in which a Concat joins unlike ranges, where the large values would hide the error of the small.
std::vector<Part> parts_of(const Network& network, const Options& options, const std::vector<std::string>& outputs,
                           std::span<const NamedTensors> expected);

class ErrorMeter {
public:
  explicit ErrorMeter(const std::vector<Part>& parts) : parts_(parts), tallies_(parts.size()) {}

  /// One sample. A tensor of the wrong shape is wrong throughout.
  void add(const NamedTensors& expected, const NamedTensors& actual);
  std::vector<OutputError> errors() const;

private:
  /// Sums of squares, or for integers and strings counts.
  struct Sums {
    double error = 0;
    double signal = 0;
  };
  struct Tally {
    std::vector<Sums> samples;
    bool counts = false;
    int64_t rankings = 0;
    int64_t agreements = 0;
  };

  static void compare(const Part& part, const Tensor& expected, const Tensor* actual, Tally& tally);

  const std::vector<Part>& parts_;
  std::vector<Tally> tallies_;
};

} // namespace ingot::translator::quantizer
