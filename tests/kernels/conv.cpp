#include "ingot/kernels/conv.hpp"

#include "window_support.hpp"

using namespace ingot;
using namespace test;

namespace {

template <class Threads>
void check_conv(const Threads& threads, const Layer& layer, Index groups, Index channels, Index outputs) {
  CAPTURE(groups, channels, outputs);
  ConvCase c(layer, groups, channels, outputs);
  const auto panels = pack(c.filters);
  const auto weights = view(panels.data(), dims(groups, size(panels, 1), size(panels, 2), 16_c));
  const auto in = view(c.input.data(), layer.input_shape(groups * channels));
  const auto out = layer.gapped_output(c.actual.data(), groups * outputs);
  if (layer.transposed) {
    conv_transpose(threads, in, weights, c.bias_view(), layer.window(), out, subtracting(c.residual));
  } else {
    conv(threads, in, weights, c.bias_view(), layer.window(), out, subtracting(c.residual));
  }
  CHECK(mismatches(c.actual, c.expected) == 0);
}

} // namespace

TEST_CASE("convolutions and their transposes are right for any window, in any number of parts") {
  for (unsigned seed = 0; seed < 280; ++seed) {
    CAPTURE(seed);
    check_conv(backwards, random_layer(seed, seed % 2 == 1), 1 + seed % 7 / 5, 1 + seed % 5 / 2, 1 + seed % 70);
  }
}

TEST_CASE("shallow layers are right at every edge of a tile along a line") {
  for (Index width = 1; width <= 70; ++width) {
    CAPTURE(width);
    const Layer layer{2, {{{}, {4, 2, 1, 2, 1, 1}, {width, 3, 2, 1, width % 3, 2}}}};
    ConvCase c(layer, 2, 3, 19);
    const auto panels = pack(c.filters);
    const Index across = layer.outputs(2);
    conv(Serial{}, view(c.input.data(), dims(2_c, 4_c, width, 6_c)), view<2, 2, 18, 16>(panels.data()), c.bias_view(),
         window(dims(2_c, 3_c), dims(1_c, 2_c), dims(2_c, 1_c), dims(1_c, width % 3)),
         view(c.actual.data(), dims(2_c, 4_c, across, 38_c), dims(4 * across * 39, across * 39, 39_c, 1_c)),
         subtracting(c.residual));
    CHECK(mismatches(c.actual, c.expected) == 0);
  }
}

TEST_CASE("a planar image is read in place") {
  const Layer layer{1, {{{}, {9, 3, 2, 1, 1, 1}, {27, 3, 2, 1, 1, 1}}}};
  ConvCase c(layer, 1, 3, 40);
  auto planes = filled(0, 3, 9 * 27);
  for (Index i = 0; i < Index{3} * 9 * 27; ++i) planes(i % 3, i / 3) = c.input.flat(size_t(i));
  const auto panels = pack(c.filters);
  conv(Serial{}, view(planes.data(), dims(1_c, 9_c, 27_c, 3_c), dims(0_c, 27_c, 1_c, 243_c)),
       view<1, 3, 27, 16>(panels.data()), c.bias_view(),
       window(dims(3_c, 3_c), dims(2_c, 2_c), dims(1_c, 1_c), dims(1_c, 1_c)),
       view(c.actual.data(), dims(1_c, 5_c, 14_c, 40_c), dims(0_c, 574_c, 41_c, 1_c)), subtracting(c.residual));
  CHECK(mismatches(c.actual, c.expected) == 0);
}

TEST_CASE("doubles keep their precision") {
  const double input[] = {1, 0x1p-40, 3};
  double panels[2][16] = {{1}, {2}};
  double output[3] = {};
  conv(Serial{}, view<1, 3, 1>(input), view<1, 1, 2, 16>(&panels[0][0]), NoBias{},
       window(dims(2_c), dims(1_c), dims(1_c), dims(1_c)), view<1, 3, 1>(output));
  CHECK(output[0] == 2);
  CHECK(output[1] == 1 + 0x1p-39);
  CHECK(output[2] == 6 + 0x1p-40);
}
