// Random numbers as a function of a key, so that drawing them changes no state. Not for cryptography.
#ifndef INGOT_KERNELS_SIGNAL_RANDOM_HPP
#define INGOT_KERNELS_SIGNAL_RANDOM_HPP

#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Element `position` of the SplitMix64 sequence that starts from `origin`.
constexpr uint64_t split_mix(uint64_t origin, uint64_t position) {
  uint64_t bits = origin + (position + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

template <class T> constexpr T unit_interval(uint64_t bits) {
  if constexpr (is_same<T, float>) {
    return float(int32_t(bits >> 40)) * 0x1p-24F;
  } else {
    return double(int64_t(bits >> 11)) * 0x1p-53;
  }
}

} // namespace detail

/// Fills the dense `out` with floats or doubles from [0, 1). Each `stream` and each `key`, a vector of uint64, gives
/// other numbers.
template <class Key, class Out> void draw_uniform(Key key, Out out, int64_t stream) {
  uint64_t origin = detail::split_mix(0, uint64_t(stream));
  for (Index i = 0; i < extent<0>(key); ++i) origin = detail::split_mix(origin, key.data[i]);
  for (Index i = 0; i < element_count(out); ++i)
    out.data[i] = detail::unit_interval<typename Out::Element>(detail::split_mix(origin, uint64_t(i)));
}

/// Turns `uniform` [rows, samples] into classes, with chances in proportion to `weights` [rows, classes].
template <class Weights, class Uniform, class Out> void sample_classes(Weights weights, Uniform uniform, Out out) {
  const Index classes = extent<1>(weights);
  const Index samples = extent<1>(out);
  for (Index row = 0; row < extent<0>(out); ++row) {
    const auto* weight = weights.data + row * classes;
    double total = 0;
    for (Index i = 0; i < classes; ++i) total += weight[i];

    for (Index sample = row * samples; sample < (row + 1) * samples; ++sample) {
      const double goal = total * uniform.data[sample];
      Index chosen = 0;
      double passed = weight[0];
      while (passed <= goal && chosen + 1 < classes) passed += weight[++chosen];
      out.data[sample] = chosen;
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
