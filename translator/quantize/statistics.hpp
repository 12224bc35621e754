// What calibration learns of an activation's values.
#pragma once

#include "ops/integer/quantize.hpp"
#include "quantize/filters.hpp"

namespace ingot::translator::quantizer {

/// Always includes zero.
struct Range {
  double lowest = 0;
  double highest = 0;

  double width() const { return highest - lowest; }
  double magnitude() const { return std::max(-lowest, highest); }
};

class ChannelStatistics {
public:
  explicit ChannelStatistics(int64_t channels)
      : lowest_(channels), highest_(channels), sums_(channels), squares_(channels) {}

  /// The channels are its last axis.
  void add(const Tensor& values);

  int64_t channels() const { return std::ssize(sums_); }
  int64_t rows() const { return rows_; }
  Range range(int64_t channel) const { return {lowest_[channel], highest_[channel]}; }
  /// Of all channels, each divided by its factor.
  Range range(const PerChannel& factors) const;
  PerChannel means() const;
  PerChannel variances() const;
  bool is_finite() const;

private:
  std::vector<float> lowest_;
  std::vector<float> highest_;
  PerChannel sums_;
  PerChannel squares_;
  int64_t rows_ = 0;
};

/// Counts values by their leading bits, so it needs no range in advance.
class Histogram {
public:
  /// The channels are its last axis, and each is divided by its factor.
  void add(const Tensor& values, const PerChannel& factors);

  /// The part of `limits` that loses least by rounding and clipping together. Values beyond them are clipped for free.
  Range best_range(Range limits) const;
  /// Zero is quantised exactly.
  double nonzero_share() const;

private:
  static constexpr int dropped_bits = 18;
  std::vector<int64_t> counts_ = std::vector<int64_t>(size_t{1} << (32 - dropped_bits));
};

/// For int8.
Quantization quantization_for(Range range);

} // namespace ingot::translator::quantizer
