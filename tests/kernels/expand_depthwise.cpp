#include "ingot/kernels/dense/expand_depthwise.hpp"

#include "window_support.hpp"

using namespace ingot;
using namespace test;

namespace {

template <Index Block, Index Taps, Index Stride, class Width, class Channels>
void check_pair(Index height, Width width, Index pad, Channels channels) {
  CAPTURE(Block, height, Index(width), pad);
  const Layer layer{2, {{{}, {height, Taps, Stride, 1, pad, 2}, {width, Taps, Stride, 1, 2, pad}}}};
  const Index pixels = layer.input_pixels();
  const Index padded = detail::round_up(channels, 16);
  const auto input = test::random(pixels, 3);
  const auto matrix = test::random(1, 3, channels);
  const auto first_bias = test::random(channels);
  const auto first_residual = test::random(pixels, channels);
  const auto filters = test::random(Taps * Taps, padded);
  const auto bias = test::random(padded);
  const auto residual = test::random(layer.output_pixels(), channels);

  Floats<2> sums = -residual;
  for (Index c = 0; c < channels; ++c) {
    for (Index pixel = 0; pixel < layer.output_pixels(); ++pixel) sums(pixel, c) += bias(c);
  }
  for (const Layer::Link& link : layer.links()) {
    for (Index c = 0; c < channels; ++c) {
      float expanded = first_bias(c) - first_residual(link.input, c);
      for (Index k = 0; k < 3; ++k) expanded += input(link.input, k) * matrix(0, k, c);
      sums(link.output, c) += expanded * filters(link.tap, c);
    }
  }

  const auto panels = pack(matrix);
  constexpr Index rings = 3;
  auto scratch = filled(NAN, rings * ring_size(Block, Taps, bound_of<Width>));
  auto actual = filled(untouched, layer.output_pixels(), channels + 1);
  const Index down = layer.outputs(1);
  const Index across = layer.outputs(2);
  const auto pixel = channels + 1_c;
  expand_depthwise<Block, rings>(
      backwards, view(input.data(), dims(2_c, height, width, 3_c)),
      expansion(view(panels.data(), dims(size(panels, 1), 3_c, 16_c)), view(first_bias.data(), dims(channels)),
                subtracting(first_residual)),
      view(filters.data(), dims(Taps * Taps, padded)), view(bias.data(), dims(padded)),
      window(FixedDims<Taps, Taps>{}, FixedDims<Stride, Stride>{}, dims(1_c, 1_c), dims(pad, 2_c)),
      view(actual.data(), dims(2_c, down, across, channels), dims(down * across * pixel, across * pixel, pixel, 1_c)),
      scratch.data(), subtracting(residual));
  CHECK(mismatches(actual, with_gaps(sums)) == 0);
}

} // namespace

TEST_CASE("the ring holds the right lines, whatever the size of the image and wherever a task starts") {
  for (Index width = 1; width <= 18; ++width) {
    check_pair<32, 3, 2>(1 + width * 7 % 23, UpTo<18>{width}, width % 5, 51_c);
    check_pair<16, 2, 1>(24 - width, UpTo<18>{width}, width % 4, 32_c);
  }
}
