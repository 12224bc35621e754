#include "ingot/kernels/winograd.hpp"

#include "window_support.hpp"

using namespace ingot;
using namespace test;

namespace {

/// What one of the three taps adds to a sample: its power of the point, over that point's Lagrange denominator.
double sample_weight(int tile, Index sample, Index tap) {
  const std::vector<double> points = tile == 2 ? std::vector<double>{0, 1, -1}
                                               : std::vector<double>{0, winograd_near_point, -winograd_near_point,
                                                                     winograd_far_point, -winograd_far_point};
  if (sample == tile + 1) return tap == 2 ? 1 : 0;
  const double point = points[size_t(sample)];
  double weight = std::pow(point, double(tap));
  for (const double other : points) weight /= other == point ? 1 : point - other;
  return weight;
}

Floats<4> transformed(int tile, const Floats<3>& filters) {
  const Index side = tile + 2;
  const Index channels = size(filters, 1) / 9;
  auto samples = filled(0, side * side, channels, size(filters, 2));
  for (Index position = 0; position < side * side; ++position) {
    for (Index tap = 0; tap < 9; ++tap) {
      const double weight =
          sample_weight(tile, position / side, tap / 3) * sample_weight(tile, position % side, tap % 3);
      for (Index c = 0; c < channels; ++c) {
        for (Index n = 0; n < size(filters, 2); ++n)
          samples(position, c, n) += float(weight * filters(0, tap * channels + c, n));
      }
    }
  }
  return pack(samples);
}

template <int Size, Index Block, class Channels, class Outputs>
void check_winograd(Index batch, Index height, Index width, Index pad, Channels channels, Outputs outputs,
                    float tolerance) {
  CAPTURE(Size, height, width, pad);
  const Layer layer{batch, {{{}, {height, 3, 1, 1, pad, 1}, {width, 3, 1, 1, 1, pad}}}};
  ConvCase c(layer, 1, channels, outputs);
  const auto weights = transformed(Size, c.filters);
  auto scratch = filled(NAN, winograd_scratch_size(Size, Block, channels, outputs));
  const Index down = layer.outputs(1);
  const Index across = layer.outputs(2);
  const auto pixel = outputs + 1_c;
  winograd_conv<Size, Block>(backwards, view(c.input.data(), dims(batch, height, width, channels)),
                             view(weights.data(), dims(size(weights, 0), size(weights, 1), channels, 16_c)),
                             c.bias_view(), dims(pad, 1_c),
                             view(c.actual.data(), dims(batch, down, across, outputs),
                                  dims(down * across * pixel, across * pixel, pixel, 1_c)),
                             scratch.data(), subtracting(c.residual));
  CHECK(mismatches(c.actual, c.expected, tolerance) == 0);
}

} // namespace

TEST_CASE("Winograd agrees with the definition at every edge of a tile and of a block") {
  for (Index width = 2; width <= 14; ++width) {
    check_winograd<2, 5>(2, 2 + width % 5, width, width % 3, 17_c, 3_c, 2e-5F);
    check_winograd<4, 3>(2, 6 + width % 5, width, width % 3, 17_c, 19_c, 1e-4F);
  }
}

TEST_CASE("the error of F(4x4) stays below 2e-5 of a typical result") {
  constexpr float typical = 16; // the root of 9 * 256 products with a variance of 1/9
  check_winograd<4, 4>(1, 8, 8, 1, 256_c, 16_c, 2e-5F * typical);
}
