// Rounds weights to integers.
#pragma once

#include "quantize/statistics.hpp"

namespace ingot::translator::quantizer {

/// The operands and attributes of a DequantizeLinear.
struct RoundedWeights {
  Tensor values;
  Tensor scales;
  /// Of the shape of the scales. The bias of a layer has none.
  std::optional<Tensor> zeros;
  Granularity granularity;
  /// What each weight gained by rounding.
  Filters errors{};
};

/// Symmetric, with a scale for each output that is at least its `least_scales`, if there are any.
RoundedWeights round_to_int8(const Filters& filters, const PerChannel& least_scales = {});
/// Symmetric, with one scale for all.
RoundedWeights round_table_to_int8(const Tensor& table);

constexpr int64_t int4_block = 32;
/// For one group. Each block of input channels has the range that loses least, where an error counts by the
/// `importance` of its channel.
RoundedWeights round_to_int4(const Filters& filters, const PerChannel& importance);

/// For each output: the mean of its sums if the inputs have these means, and their variance if the inputs are
/// independent and have these variances.
PerChannel mean_of_sums(const Filters& filters, const PerChannel& means);
PerChannel variance_of_sums(const Filters& filters, const PerChannel& variances);

/// Replaces a constant by a DequantizeLinear.
void store_rounded(Network& network, const std::string& name, const RoundedWeights& rounded);

} // namespace ingot::translator::quantizer
