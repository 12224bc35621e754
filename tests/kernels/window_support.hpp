// The definition of a sliding window, as the oracle for convolutions and pools.
#pragma once

#include <array>

#include "dense_support.hpp"
#include "ingot/kernels/window/window.hpp"

namespace test {

struct Axis {
  Index inputs = 1, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;
};

/// A window over [batch, depth, height, width, channels].
struct Layer {
  Index batch = 1;
  std::array<Axis, 3> axes;
  bool transposed = false;

  Index outputs(size_t i) const {
    const Axis& a = axes[i];
    const Index reach = (a.taps - 1) * a.dilation + 1;
    return transposed ? (a.inputs - 1) * a.stride + reach - a.before - a.after
                      : ingot::floor_div(a.inputs + a.before + a.after - reach, a.stride) + 1;
  }
  Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  Index output_pixels() const { return batch * outputs(0) * outputs(1) * outputs(2); }
  Index input_pixels() const { return batch * axes[0].inputs * axes[1].inputs * axes[2].inputs; }

  auto along(Index Axis::*field) const { return ingot::dims(axes[0].*field, axes[1].*field, axes[2].*field); }
  auto window() const {
    return ingot::window(along(&Axis::taps), along(&Axis::stride), along(&Axis::dilation), along(&Axis::before));
  }
  template <class Channels> auto input_shape(Channels channels) const {
    return ingot::dims(batch, axes[0].inputs, axes[1].inputs, axes[2].inputs, channels);
  }
  /// An output whose pixels lie one element further apart than they need to.
  template <class Channels> auto gapped_output(float* data, Channels channels) const {
    const Index pixel = channels + 1;
    return ingot::view(data, ingot::dims(batch, outputs(0), outputs(1), outputs(2), channels),
                       ingot::dims(outputs(0) * outputs(1) * outputs(2) * pixel, outputs(1) * outputs(2) * pixel,
                                   outputs(2) * pixel, pixel, ingot::Fixed<1>{}));
  }

  struct Link {
    Index input, tap, output;
  };

  /// Every input pixel that reaches an output pixel, with the tap through which it does.
  std::vector<Link> links() const {
    std::vector<Link> found;
    found.reserve(size_t(batch));
    for (Index image = 0; image < batch; ++image) found.push_back({image, 0, image});
    for (size_t i = 0; i < 3; ++i) {
      const Axis& a = axes[i];
      std::vector<Link> longer;
      for (const Link& link : found) {
        for (Index anchor = 0; anchor < (transposed ? a.inputs : outputs(i)); ++anchor) {
          for (Index tap = 0; tap < a.taps; ++tap) {
            const Index reached = anchor * a.stride + tap * a.dilation - a.before;
            if (reached < 0 || reached >= (transposed ? outputs(i) : a.inputs)) continue;
            longer.push_back({link.input * a.inputs + (transposed ? anchor : reached), link.tap * a.taps + tap,
                              link.output * outputs(i) + (transposed ? reached : anchor)});
          }
        }
      }
      found = std::move(longer);
    }
    return found;
  }
};

/// A small layer with `rank` spatial axes. Windows may be larger than the input, or lie wholly in the padding.
inline Layer random_layer(unsigned seed, bool transposed = false) {
  std::mt19937 generator(seed);
  const auto between = [&](Index low, Index high) { return low + Index(generator() % unsigned(high - low + 1)); };
  const size_t rank = seed % 3 + 1;
  Layer layer{between(1, 2), {}, transposed};
  for (size_t i = 3 - rank; i < 3; ++i) {
    do {
      layer.axes[i] = {between(1, rank == 1 ? 30 : 14 / Index(rank)),
                       between(1, 4),
                       between(1, 3),
                       between(1, 3),
                       between(transposed ? -1 : 0, 3),
                       between(transposed ? -1 : 0, 3)};
    } while (layer.outputs(i) < 1);
  }
  return layer;
}

/// [pixels, channels] as Layer::gapped_output should hold it.
inline Floats<2> with_gaps(const Floats<2>& dense) {
  auto gapped = filled(untouched, size(dense, 0), size(dense, 1) + 1);
  for (Index pixel = 0; pixel < size(dense, 0); ++pixel)
    std::copy_n(&dense(pixel, 0), size(dense, 1), &gapped(pixel, 0));
  return gapped;
}

/// A convolution with its operands, which subtracts a residual at the end.
struct ConvCase {
  Floats<2> input;   ///< [pixels, channels]
  Floats<3> filters; ///< [groups, taps * channels of a group, outputs of a group]
  Floats<1> bias;
  Floats<2> residual;
  Floats<2> expected; ///< With gaps.
  Floats<2> actual;

  ConvCase(const Layer& layer, Index groups, Index channels, Index outputs)
      : input(random(layer.input_pixels(), groups * channels)),
        filters(random(groups, layer.taps() * channels, outputs)), bias(random(groups * outputs)),
        residual(random(layer.output_pixels(), groups * outputs)),
        actual(filled(untouched, layer.output_pixels(), groups * outputs + 1)) {
    xt::xtensor<double, 2> sums = bias - residual;
    for (const Layer::Link& link : layer.links()) {
      for (Index n = 0; n < groups * outputs; ++n) {
        for (Index c = 0; c < channels; ++c) {
          sums(link.output, n) += input(link.input, n / outputs * channels + c) *
                                  filters(n / outputs, link.tap * channels + c, n % outputs);
        }
      }
    }
    expected = with_gaps(xt::cast<float>(sums));
  }

  auto bias_view() const { return ingot::view(bias.data(), ingot::dims(size(bias, 0))); }
};

} // namespace test
