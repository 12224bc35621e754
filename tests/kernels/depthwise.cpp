#include "ingot/kernels/dense/depthwise.hpp"

#include "window_support.hpp"

using namespace ingot;
using namespace test;

namespace {

Floats<2> taps_by_channels(const Floats<3>& filters) {
  auto weights = filled(0, size(filters, 1), size(filters, 0));
  for (Index c = 0; c < size(filters, 0); ++c) {
    for (Index tap = 0; tap < size(filters, 1); ++tap) weights(tap, c) = filters(c, tap, 0);
  }
  return weights;
}

template <class Width, class Channels, class Taps, class Stride, class Dilation, class Pad>
void check_sliding(Width width, Channels channels, Taps taps, Stride step, Dilation dilation, Pad pad) {
  CAPTURE(Index(width), Index(channels), Index(taps));
  const Layer layer{2, {{{}, {5, taps, step, dilation, pad, pad}, {width, taps, step, dilation, pad, pad}}}};
  ConvCase c(layer, channels, 1, 1);
  const auto weights = taps_by_channels(c.filters);
  const auto across = (width + pad + pad - (taps - 1_c) * dilation - 1_c) / step + 1_c;
  const Index down = layer.outputs(1);
  const Index pixel = channels + 1;
  depthwise_conv(
      backwards, view(c.input.data(), dims(2_c, 5_c, width, channels)),
      view(weights.data(), dims(taps * taps, channels)), c.bias_view(),
      window(dims(taps, taps), dims(step, step), dims(dilation, dilation), dims(pad, pad)),
      view(c.actual.data(), dims(2_c, down, across, channels), dims(down * across * pixel, across * pixel, pixel, 1_c)),
      subtracting(c.residual));
  CHECK(mismatches(c.actual, c.expected) == 0);
}

} // namespace

TEST_CASE("the sliding kernel is right at every edge of a run and of a vector") {
  for (Index width = 1; width <= 18; ++width) {
    for (const Index channels : {1, 3, 4, 8, 15, 16, 17, 33}) check_sliding(width, channels, 3_c, 1_c, 1_c, 1_c);
  }
}

TEST_CASE("fixed widths test for padding only where there can be some") {
  check_sliding(37_c, 16_c, 5_c, 2_c, 1_c, 2_c);
  check_sliding(11_c, 3_c, 3_c, 1_c, 2_c, 3_c);
}

TEST_CASE("any other window, and its transpose") {
  for (unsigned seed = 0; seed < 140; ++seed) {
    CAPTURE(seed);
    const Layer layer = random_layer(seed, seed % 2 == 1);
    const Index channels = 1 + seed % 35;
    ConvCase c(layer, channels, 1, 1);
    const auto filters = taps_by_channels(c.filters);
    const auto weights = view(filters.data(), dims(layer.taps(), channels));
    const auto in = view(c.input.data(), layer.input_shape(channels));
    const auto out = layer.gapped_output(c.actual.data(), channels);
    if (layer.transposed) {
      depthwise_conv_transpose(Serial{}, in, weights, c.bias_view(), layer.window(), out, subtracting(c.residual));
    } else {
      depthwise_conv(backwards, in, weights, c.bias_view(), layer.window(), out, subtracting(c.residual));
    }
    CHECK(mismatches(c.actual, c.expected) == 0);
  }
}
