#include "ingot/kernels/pool.hpp"

#include "window_support.hpp"

using namespace ingot;
using namespace test;

TEST_CASE("pools are right for any window") {
  for (unsigned seed = 0; seed < 140; ++seed) {
    CAPTURE(seed);
    const Layer layer = random_layer(seed);
    const Index channels = 1 + seed % 35;
    const Index pixels = layer.output_pixels();
    const auto input = test::random(layer.input_pixels(), channels);
    const auto in = view(input.data(), layer.input_shape(channels));

    auto largest = filled(-INFINITY, pixels, channels);
    auto winners = filled(-1, pixels, channels);
    auto sums = filled(0, pixels, channels);
    auto counts = filled(0, pixels, channels);
    for (const Layer::Link& link : layer.links()) {
      for (Index c = 0; c < channels; ++c) {
        if (input(link.input, c) > largest(link.output, c)) {
          largest(link.output, c) = input(link.input, c);
          winners(link.output, c) = float(link.input % (layer.input_pixels() / layer.batch));
        }
        sums(link.output, c) += input(link.input, c);
        counts(link.output, c) += 1;
      }
    }

    auto actual = filled(untouched, pixels, channels + 1);
    const auto out = layer.gapped_output(actual.data(), channels);
    max_pool(backwards, in, layer.window(), out);
    CHECK(mismatches(actual, with_gaps(largest), 0) == 0);
    sum_pool(Serial{}, in, layer.window(), out, subtracting(counts));
    CHECK(mismatches(actual, with_gaps(sums - counts)) == 0);
    average_pool(Serial{}, in, layer.window(), out);
    CHECK(mismatches(actual, with_gaps(sums / xt::maximum(counts, 1.0F))) == 0);

    std::vector<int64_t> positions(winners.size());
    arg_max_pool(in, layer.window(), view(positions.data(), out.shape));
    CHECK(positions == std::vector<int64_t>(winners.data(), winners.data() + winners.size()));
  }
}

TEST_CASE("a NaN is the maximum of its windows, wherever it stands in them") {
  const float input[] = {1, NAN, 3, 2};
  float output[3] = {};
  max_pool(Serial{}, view<1, 4, 1>(input), window(dims(2_c), dims(1_c), dims(1_c), dims(0_c)), view<1, 3, 1>(output));
  CHECK(std::isnan(output[0]));
  CHECK(std::isnan(output[1]));
  CHECK(output[2] == 3);
}

TEST_CASE("other types ignore the padding too") {
  const auto pairs = window(dims(2_c), dims(2_c), dims(1_c), dims(1_c));
  const int8_t bytes[] = {-128, -7, -9};
  std::array<int8_t, 2> largest{};
  max_pool(Serial{}, view<1, 3, 1>(bytes), pairs, view<1, 2, 1>(largest.data()));
  CHECK(largest == std::array<int8_t, 2>{-128, -7});

  const double doubles[] = {5, 1, 0x1p-40};
  std::array<double, 2> means{};
  average_pool(Serial{}, view<1, 3, 1>(doubles), pairs, view<1, 2, 1>(means.data()));
  CHECK(means == std::array<double, 2>{5, 0.5 + 0x1p-41});
}
