// The constant weights of Conv, ConvTranspose, Gemm and MatMul, seen in one way.
#pragma once

#include "quantize/network.hpp"

namespace ingot::translator::quantizer {

/// A number for each channel. Where it holds factors, none at all stands for ones.
using PerChannel = std::vector<double>;

inline double factor_at(const PerChannel& factors, int64_t channel) { return factors.empty() ? 1 : factors[channel]; }

/// The weights that join one input channel to one output.
struct Kernel {
  int64_t output;
  int64_t input;
  int64_t offset; ///< Of the first, in the tensor.
  std::span<const float> taps;
};

struct Filters {
  /// [outputs, channels, taps...] or [channels, outputs, taps...].
  Tensor weights;
  int64_t output_axis = 0;
  int64_t groups = 1;

  int64_t outputs() const { return weights.sizes()[output_axis]; }
  /// Of one group.
  int64_t channels() const { return weights.sizes()[1 - output_axis]; }
  int64_t inputs() const { return groups * channels(); }
  int64_t taps() const { return weights.count() / outputs() / channels(); }

  template <class Visit> void for_each_kernel(const Visit& visit) const {
    const std::span<const float> all = weights.elements<float>();
    const int64_t size = taps();
    const int64_t rows = weights.sizes()[0];
    const int64_t columns = weights.sizes()[1];
    for (int64_t row = 0, offset = 0; row < rows; ++row) {
      const int64_t first_input = row / (rows / groups) * columns;
      for (int64_t column = 0; column < columns; ++column, offset += size) {
        visit(Kernel{output_axis == 0 ? row : column, output_axis == 0 ? first_input + column : row, offset,
                     all.subspan(offset, size)});
      }
    }
  }

  /// Each weight times the factors of its input and of its output.
  Filters scaled(const PerChannel& by_input, const PerChannel& by_output) const;
};

/// Gives nothing for another operator, or for weights that are not constant and finite or have no axis of outputs.
std::optional<Filters> filters_of(const Network& network, const NodeProto& node);

PerChannel reciprocals(PerChannel factors);

} // namespace ingot::translator::quantizer
