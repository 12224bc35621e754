#include "quantize/statistics.hpp"

#include <bit>

namespace ingot::translator::quantizer {

void ChannelStatistics::add(const Tensor& values) {
  const std::span<const float> all = values.elements<float>();
  const size_t count = sums_.size();
  for (size_t row = 0; row < all.size(); row += count, ++rows_) {
    for (size_t c = 0; c < count; ++c) {
      const float value = all[row + c];
      lowest_[c] = value < lowest_[c] ? value : lowest_[c];
      highest_[c] = value > highest_[c] ? value : highest_[c];
      sums_[c] += value;
      squares_[c] += double{value} * value;
    }
  }
}

Range ChannelStatistics::range(const PerChannel& factors) const {
  Range all;
  for (int64_t c = 0; c < channels(); ++c) {
    all = {std::min(all.lowest, lowest_[c] / factor_at(factors, c)),
           std::max(all.highest, highest_[c] / factor_at(factors, c))};
  }
  return all;
}

PerChannel ChannelStatistics::means() const {
  PerChannel result = sums_;
  for (double& sum : result) sum /= double(std::max<int64_t>(rows_, 1));
  return result;
}

PerChannel ChannelStatistics::variances() const {
  PerChannel result = means();
  for (size_t c = 0; c < result.size(); ++c)
    result[c] = std::max(squares_[c] / double(std::max<int64_t>(rows_, 1)) - result[c] * result[c], 0.0);
  return result;
}

bool ChannelStatistics::is_finite() const {
  return std::ranges::all_of(squares_, [](double sum) { return std::isfinite(sum); });
}

void Histogram::add(const Tensor& values, const PerChannel& factors) {
  const std::span<const float> all = values.elements<float>();
  std::vector<float> inverse(std::max<size_t>(factors.size(), 1), 1);
  std::ranges::transform(factors, inverse.begin(), [](double factor) { return float(1 / factor); });
  for (size_t row = 0; row < all.size(); row += inverse.size()) {
    for (size_t c = 0; c < inverse.size(); ++c)
      ++counts_[std::bit_cast<uint32_t>(all[row + c] * inverse[c]) >> dropped_bits];
  }
}

double Histogram::nonzero_share() const {
  const int64_t total = std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
  return 1 - double(counts_[0] + counts_[counts_.size() / 2]) / double(std::max<int64_t>(total, 1));
}

Range Histogram::best_range(Range limits) const {
  // Errors of rounding cancel in the next layer's sums. Those of clipping have one sign, and hit the strongest signals.
  constexpr double clipping_weight = 16;
  constexpr double shrinking = 0.97;
  constexpr int candidates = 100;
  std::vector<std::pair<double, double>> bins;
  for (uint32_t bin = 0; bin < counts_.size(); ++bin) {
    const double middle = std::bit_cast<float>((2 * bin + 1) << (dropped_bits - 1));
    if (counts_[bin] > 0 && std::isnormal(float(middle)))
      bins.emplace_back(std::clamp(middle, limits.lowest, limits.highest), double(counts_[bin]));
  }
  const auto loss = [&](Range range) {
    const double step = range.width() / 255;
    double sum = 0;
    for (const auto& [value, count] : bins) {
      const double clipped = value - std::clamp(value, range.lowest, range.highest);
      sum += count * (step * step / 12 + clipping_weight * clipped * clipped);
    }
    return sum;
  };
  Range best = limits;
  double least = loss(best);
  for (double Range::*const end : {&Range::highest, &Range::lowest}) {
    Range candidate = best;
    for (int i = 0; i < candidates; ++i) {
      candidate.*end *= shrinking;
      if (const double lost = loss(candidate); lost < least) std::tie(best, least) = std::pair(candidate, lost);
    }
  }
  return best;
}

Quantization quantization_for(Range range) {
  // Its product with the scale of a weight must be a normal float.
  constexpr double least_scale = 1e-15;
  const double scale = range.width() > 0 ? std::max(range.width() / 255, least_scale) : 1.0 / 255;
  return {float(scale), int32_t(std::lround(-range.lowest / scale)) - 128};
}

} // namespace ingot::translator::quantizer
