#include "ingot/kernels/dense/winograd.hpp"

#include "window_support.hpp"

using namespace ingot;
using namespace test;

namespace {

/// What a tap adds to a sample: its power of the point, over that point's Lagrange denominator.
double sample_weight(Index samples, Index sample, Index taps, Index tap) {
  if (sample == samples - 1) return tap == taps - 1 ? 1 : 0;
  std::vector<double> points{0};
  for (Index pair = 0; pair < samples / 2 - 1; ++pair) {
    points.insert(points.end(), {winograd_point(samples, pair), -winograd_point(samples, pair)});
  }
  const double point = points[size_t(sample)];
  double weight = std::pow(point, double(tap));
  for (const double other : points) weight /= other == point ? 1 : point - other;
  return weight;
}

/// Summed in double and rounded once, as the translator does.
Floats<4> transformed(const Floats<3>& filters, Index down, Index across, Index tall, Index wide) {
  const Index channels = size(filters, 1) / (tall * wide);
  xt::xtensor<double, 3> samples = filled(0, down * across, channels, size(filters, 2));
  for (Index position = 0; position < down * across; ++position) {
    for (Index tap = 0; tap < tall * wide; ++tap) {
      const double weight = sample_weight(down, position / across, tall, tap / wide) *
                            sample_weight(across, position % across, wide, tap % wide);
      for (Index c = 0; c < channels; ++c) {
        for (Index n = 0; n < size(filters, 2); ++n)
          samples(position, c, n) += weight * filters(0, tap * channels + c, n);
      }
    }
  }
  return pack(xt::cast<float>(samples));
}

template <int Height, int Width, Index Block, Index Slots = 1, class Taps, class Channels, class Outputs>
void check_winograd(Taps taps, Index batch, Index height, Index width, Index pad, Channels channels, Outputs outputs,
                    float tolerance, float outlier = 0) {
  CAPTURE(Height, Width, height, width, pad);
  const Layer layer{batch, {{{}, {height, get<0>(taps), 1, 1, pad, 1}, {width, get<1>(taps), 1, 1, 1, pad}}}};
  ConvCase c(layer, 1, channels, outputs);
  std::vector<Index> reached;
  if (outlier != 0) {
    // What the outlier reaches is not compared: it is too large for the tolerance, or NaN.
    const Index pixel = layer.input_pixels() * 5 / 11;
    c.input(pixel, channels - 1) = outlier;
    for (const Layer::Link& link : layer.links()) {
      if (link.input == pixel) reached.push_back(link.output);
    }
  }
  const auto weights =
      transformed(c.filters, Height + get<0>(taps) - 1, Width + get<1>(taps) - 1, get<0>(taps), get<1>(taps));
  auto scratch = filled(NAN, Slots * winograd_scratch_size(size(weights, 0), Block, channels, outputs));
  const Index down = layer.outputs(1);
  const Index across = layer.outputs(2);
  const auto pixel = outputs + 1_c;
  winograd_conv<Height, Width, Block, Slots>(
      backwards, view(c.input.data(), dims(batch, height, width, channels)),
      view(weights.data(), dims(size(weights, 0), size(weights, 1), channels, 16_c)), c.bias_view(),
      window(taps, dims(1_c, 1_c), dims(1_c, 1_c), dims(pad, 1_c)),
      view(c.actual.data(), dims(batch, down, across, outputs),
           dims(down * across * pixel, across * pixel, pixel, 1_c)),
      scratch.data(), subtracting(c.residual));
  for (const Index row : reached) std::copy_n(&c.expected(row, 0), Index(outputs), &c.actual(row, 0));
  CHECK(mismatches(c.actual, c.expected, tolerance) == 0);
}

} // namespace

TEST_CASE("Winograd agrees with the definition at every edge of a tile and of a block") {
  for (Index width = 4; width <= 14; ++width) {
    check_winograd<2, 3, 5>(dims(3_c, 4_c), 2, 2 + width % 5, width, width % 3, 17_c, 3_c, 1e-4F);
    check_winograd<4, 4, 3, 2>(dims(3_c, 3_c), 2, 6 + width % 5, width, width % 3, 17_c, 19_c, 1e-4F);
    check_winograd<1, 4, 3>(dims(1_c, 5_c), 1, 1, width, width % 3, 17_c, 19_c, 1e-4F);
  }
}

TEST_CASE("an outlier reaches only the outputs whose window holds it") {
  for (Index width = 4; width <= 14; ++width) {
    for (const float outlier : {NAN, INFINITY, 1e9F, -9999.0F}) {
      CAPTURE(outlier);
      check_winograd<2, 3, 5>(dims(3_c, 4_c), 2, 2 + width % 5, width, width % 3, 17_c, 3_c, 1e-4F, outlier);
      check_winograd<4, 4, 3, 2>(dims(3_c, 3_c), 2, 6 + width % 5, width, width % 3, 17_c, 19_c, 1e-4F, outlier);
      check_winograd<1, 4, 3>(dims(1_c, 5_c), 1, 1, width, width % 3, 17_c, 19_c, 1e-4F, outlier);
    }
  }
}

TEST_CASE("the error of the largest tiles stays below 2e-5 of a typical result") {
  // A product has a variance of 1/9.
  for (int draw = 0; draw < 4; ++draw) {
    check_winograd<4, 4, 4>(dims(3_c, 3_c), 1, 8, 8, 1, 256_c, 16_c, 2e-5F * std::sqrt(9 * 256 / 9.0F));
    check_winograd<2, 4, 4>(dims(5_c, 5_c), 1, 10, 10, 1, 64_c, 16_c, 2e-5F * std::sqrt(25 * 64 / 9.0F));
    check_winograd<1, 6, 4>(dims(1_c, 3_c), 1, 1, 48, 1, 256_c, 16_c, 2e-5F * std::sqrt(3 * 256 / 9.0F));
  }
}
