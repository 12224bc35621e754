#include "lower/layers/winograd.hpp"

#include <algorithm>
#include <cmath>

#include "ingot/kernels/dense/winograd_layout.hpp"
#include "ir/lineage.hpp"
#include "weights/layouts/panels.hpp"

namespace ingot::translator {
namespace {

/// What a tap adds to a sample: its power of the sample's point, over that point's Lagrange denominator.
double sample_weight(int64_t samples, int64_t sample, int64_t taps, int64_t tap) {
  if (sample == samples - 1) return tap == taps - 1 ? 1 : 0;
  const auto point = [&](int64_t i) {
    return i == 0 ? 0 : winograd_point(samples, (i - 1) / 2) * (i % 2 == 1 ? 1.0 : -1.0);
  };
  double weight = std::pow(point(sample), static_cast<double>(tap));
  for (int64_t other = 0; other < samples - 1; ++other) {
    if (other != sample) weight /= point(sample) - point(other);
  }
  return weight;
}

/// [samples of a tile, channels, outputs]
Tensor transform_filters(const Tensor& matrices, const Window& plane, const WinogradTiling& tiling) {
  const int64_t tall = plane.axes[0].taps;
  const int64_t wide = plane.axes[1].taps;
  const int64_t down = tiling.height + tall - 1;
  const int64_t across = tiling.width + wide - 1;
  Tensor samples(DType::f32, {down * across, matrices.sizes()[1] / (tall * wide), matrices.sizes()[2]});
  const int64_t size = samples.count() / (down * across);

  std::vector<double> sums(size);
  for (int64_t position = 0; position < down * across; ++position) {
    std::fill(sums.begin(), sums.end(), 0);
    for (int64_t tap = 0; tap < tall * wide; ++tap) {
      const double weight = sample_weight(down, position / across, tall, tap / wide) *
                            sample_weight(across, position % across, wide, tap % wide);
      const float* filters = matrices.elements<float>().data() + tap * size;
      for (int64_t i = 0; weight != 0 && i < size; ++i) sums[i] += weight * filters[i];
    }
    std::copy(sums.begin(), sums.end(), samples.elements<float>().begin() + position * size);
  }
  return samples;
}

} // namespace

std::string WinogradConv::attributes() const {
  return text("{} slots of {} tiles of {}x{}: {}", tiling.slots, tiling.block, tiling.height, tiling.width,
              Conv::attributes());
}

void WinogradConv::evaluate(Evaluation& evaluation) const {
  evaluation.inputs[1] = matrices;
  Conv::evaluate(evaluation);
}

int64_t WinogradConv::scratch_bytes(const Node& node) const {
  const int64_t positions = node.inputs[1].dim(0).value();
  return tiling.slots * winograd_scratch_size(positions, tiling.block, node.inputs[0].dim(-1).value(), outputs) *
         byte_size(DType::f32);
}

Value winograd_conv(const Conv& direct, Values inputs, const WinogradTiling& tiling) {
  Graph& graph = inputs[0].graph();
  const WinogradConv primitive(direct, *inputs[1].constant(), tiling);
  const Window plane = as_plane(direct.window, inputs[0].shape()).window;
  inputs[1] = Panels{direct.outputs}.pack(
      add_constant(graph, transform_filters(primitive.matrices, plane, tiling), lineage_of(primitive, {inputs[1]})));
  return graph.add(primitive, inputs)[0];
}

} // namespace ingot::translator
