#include "ingot/kernels/integer/conv.hpp"

#include "array_support.hpp"
#include "integer_support.hpp"

using namespace ingot;
using namespace test;

namespace {

constexpr WeightZeros with_and_without[]{WeightZeros::none, WeightZeros::per_filter};

/// Around the tiles of 2 to 8 pixels, their chunks of 24 and their blocks of 72.
constexpr Index pixel_edges[]{1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 23, 24, 25, 71, 72, 73, 143, 144, 145};

/// A layer's packed filters and scratch. Scales are powers of two, so that every float on the way is exact.
struct PackedConv {
  QuantizedConv conv;
  Integers weight_sums, weight_zeros;
  std::vector<float> scales, biases;
  std::vector<int8_t> panels;
  std::vector<int16_t> taps;
  std::vector<uint8_t> scratch;

  explicit PackedConv(const QuantizedConv& conv)
      : conv(conv), weight_sums(conv.weight_sums()), weight_zeros(conv.weight_zeros) {
    const Index entries = conv.filters() + 15;
    weight_sums.resize(entries);
    weight_zeros.resize(entries);
    for (const int32_t n : random_integers(entries, -1, 1))
      scales.push_back(std::ldexp(float(conv.typical_scale()), n));
    for (const int32_t n : random_integers(entries)) biases.push_back(float(n) / 4);

    const auto covered = [&](size_t i) {
      const Axis& axis = conv.layer.axes[i];
      return (conv.layer.outputs(i) - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    };
    scratch.assign(conv.layer.batch * covered(1) * covered(2) * conv.groups * conv.channels + detail::image_slack,
                   0xA5);
  }

  PanelFilters panel_filters(Runs runs = Runs::rows) {
    panels = panel_weights(conv, runs);
    const int32_t* zeros = conv.zero_points == WeightZeros::none ? nullptr : weight_zeros.data();
    return {panels.data(), {weight_sums.data(), scales.data(), biases.data(), zeros}, runs, conv.groups};
  }

  DepthwiseFilters depthwise_filters() {
    taps = depthwise_weights(conv);
    return {taps.data(), {weight_sums.data(), scales.data(), biases.data()}};
  }

  Reals scaled_sums() const {
    Reals sums = conv.sums();
    for (Index i = 0; i < std::ssize(sums); ++i) {
      sums[i] = sums[i] * scales[i % conv.filters()] + biases[i % conv.filters()];
    }
    return sums;
  }

  template <class Result, class T = int8_t, class Filters, class Finish = NoEpilogue>
  Output<Result> convolve(const Filters& filters, Storage storage = Storage::dense, const Finish& finish = {},
                          const Executor& threads = backwards) {
    const auto in = conv.input_as<T>(storage);
    Output<Result> out(conv.layer, conv.filters());
    integer_conv(threads, in.image(), conv.input_zero + in.shift, filters, image_window(conv.layer), out.image(),
                 finish, scratch.data());
    return out;
  }
};

template <class T>
void check_product(Index rows, Index depth, Index columns, WeightZeros zeros, Storage storage = Storage::dense) {
  CAPTURE(rows, depth, columns, zeros, storage);
  PackedConv c({matrix_layer(rows), 1, depth, columns, zeros});
  const auto in = c.conv.input_as<T>(storage);
  Output<int32_t> out(c.conv.layer, columns);
  integer_matmul(Serial{}, view(in.data.data(), dims(UpTo<145>{rows}, depth), in.matrix().strides),
                 c.conv.input_zero + in.shift, c.panel_filters(), out.matrix(), NoEpilogue{}, c.scratch.data());
  CHECK(out.mismatches(c.conv.sums()) == 0);
}

template <class T, Index Depth, Index Columns> void check_fixed_row() {
  for (const WeightZeros zeros : with_and_without) {
    CAPTURE(Depth, Columns, zeros);
    PackedConv c({matrix_layer(1), 1, Depth, Columns, zeros});
    const auto in = c.conv.input_as<T>();
    Output<int32_t> out(c.conv.layer, Columns);
    integer_matmul(Serial{}, view<1, Depth>(in.data.data()), c.conv.input_zero + in.shift, c.panel_filters(),
                   view<1, Columns>(out.data.data()), NoEpilogue{}, c.scratch.data());
    CHECK(out.mismatches(c.conv.sums()) == 0);
  }
}

} // namespace

TEST_CASE("integer products are exact at every edge of a tile") {
  for (const WeightZeros zeros : with_and_without) {
    for (const Index rows : pixel_edges) {
      for (const Index columns : edges) check_product<int8_t>(rows, 5, columns, zeros);
    }
    // The filter of ones falls on every lane, and into a strip of its own.
    for (Index columns = 1; columns <= 130; ++columns) check_product<uint8_t>(9, 6, columns, zeros);
    check_product<int8_t>(0, 5, 17, zeros);
  }
}

TEST_CASE("integer products are exact at every depth, for both signs of input and any strides") {
  for (const Storage storage : storages) {
    for (const Index depth : edges) {
      for (const Index rows : {1, 7}) {
        check_product<int8_t>(rows, depth, 19, WeightZeros::none, storage);
        check_product<uint8_t>(rows, depth, 19, WeightZeros::per_filter, storage);
      }
    }
  }
}

TEST_CASE("the product of one fixed row is exact at the edges of its wider tile") {
  check_fixed_row<int8_t, 1, 1>();
  check_fixed_row<uint8_t, 63, 65>();
  check_fixed_row<int8_t, 64, 64>();
  check_fixed_row<int8_t, 65, 63>();
  check_fixed_row<uint8_t, 6, 147>();
}

TEST_CASE("integer convolutions are exact for any window, groups and order of weights") {
  for (unsigned seed = 0; seed < 360; ++seed) {
    CAPTURE(seed);
    const Layer layer = random_image_layer(seed);
    PackedConv c(
        {layer, 1 + seed % 7 / 5 * (1 + seed % 2), 1 + seed % 5, 1 + seed % 37, with_and_without[seed / 3 % 2]});
    const Reals expected = c.conv.sums();
    const bool has_adjacent_taps = c.conv.groups == 1 && (layer.axes[2].dilation == 1 || layer.axes[2].taps == 1);
    for (const Runs runs : {Runs::taps, Runs::rows, Runs::planes}) {
      if (runs != Runs::taps && !has_adjacent_taps) continue;
      CAPTURE(runs);
      CHECK(c.convolve<int32_t>(c.panel_filters(runs), storages[seed % 3]).mismatches(expected) == 0);
      CHECK(c.convolve<int32_t, uint8_t>(c.panel_filters(runs), storages[seed % 3]).mismatches(expected) == 0);
    }
  }
}

TEST_CASE("blocks of pixels may start and end anywhere in a row or an image") {
  for (Index width = 1; width <= 26; ++width) {
    CAPTURE(width);
    PackedConv c({image_layer(3, {5, 2, 1, 1, 1, 0}, {width, 5, 1, 1, 2, 2}), 1, 3, 9, WeightZeros::per_filter});
    const Reals expected = c.conv.sums();
    CHECK(c.convolve<int32_t>(c.panel_filters(Runs::rows)).mismatches(expected) == 0);
    CHECK(c.convolve<int32_t>(c.panel_filters(Runs::planes), Storage::planar).mismatches(expected) == 0);
  }
}

TEST_CASE("integer depthwise convolutions are exact for any window") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    PackedConv c({random_image_layer(seed), 1 + seed % 35, 1, 1, with_and_without[seed / 3 % 2]});
    CHECK(c.convolve<int32_t>(c.depthwise_filters(), storages[seed % 3]).mismatches(c.conv.sums()) == 0);
  }
}

TEST_CASE("integer depthwise convolutions are exact at every edge of a tile, with 3 x 3 taps and with others") {
  for (const WeightZeros zeros : with_and_without) {
    for (const Index pixels : pixel_edges) {
      for (const Index channels : {1, 15, 16, 17}) {
        for (const Index taps : {2, 3}) {
          CAPTURE(zeros, pixels, channels, taps);
          PackedConv c({image_layer(1, {taps, taps}, {pixels, 3, 1, 1, 1, 1}), channels, 1, 1, zeros});
          CHECK(c.convolve<int32_t, uint8_t>(c.depthwise_filters()).mismatches(c.conv.sums()) == 0);
        }
      }
    }
  }
}

TEST_CASE("extreme operands saturate no partial sum") {
  const Layer layer = image_layer(1, {3, 3, 1, 1, 1, 1}, {3, 3, 1, 1, 1, 1});
  for (const WeightZeros zeros : with_and_without) {
    for (unsigned corner = 0; corner < 16; ++corner) {
      CAPTURE(zeros, corner);
      QuantizedConv deep(layer, 1, 257, 17, zeros);
      deep.fill_with_extremes(corner);
      PackedConv c(deep);
      CHECK(c.convolve<int32_t>(c.panel_filters()).mismatches(deep.sums()) == 0);

      QuantizedConv depthwise(layer, 17, 1, 1, zeros);
      depthwise.fill_with_extremes(corner);
      PackedConv d(depthwise);
      CHECK(d.convolve<int32_t, uint8_t>(d.depthwise_filters()).mismatches(depthwise.sums()) == 0);
    }
  }
}

TEST_CASE("sums are scaled and then requantised, added to a residual or given to an epilogue") {
  const Layer layer = image_layer(2, {5, 3, 1, 1, 1, 1}, {8, 3, 1, 1, 1, 1});
  const Index pixels = layer.output_pixels();
  const auto check = [&](PackedConv& c, const auto& filters) {
    const Index channels = c.conv.filters();
    const Reals scaled = c.scaled_sums();
    for (const OutputQuantization quantization :
         {OutputQuantization{3}, OutputQuantization{-128}, OutputQuantization{-20, -20, 45}}) {
      const Reals expected = quantized(scaled, quantization, Ties::to_even);
      CHECK(c.convolve<int8_t>(filters, Storage::dense, quantization).mismatches(expected) == 0);
      for (const Index row_stride : {Index{0}, channels + 2}) {
        const ResidualCase residual(pixels, channels, row_stride);
        const auto out = c.convolve<int8_t>(filters, Storage::dense, residual.after(quantization));
        CHECK(out.mismatches(residual.added_to(expected, addition_ties)) == 0);
      }
    }
    const auto operand = random(pixels, channels);
    Reals differences = scaled;
    for (size_t i = 0; i < scaled.size(); ++i) differences[i] = float(scaled[i]) - operand.flat(i);
    CHECK(c.convolve<float>(filters, Storage::dense, subtracting(operand)).mismatches(differences) == 0);
  };
  for (const Index outputs : edges) {
    CAPTURE(outputs);
    PackedConv grouped({layer, 2, 2, outputs, with_and_without[outputs % 2]});
    check(grouped, grouped.panel_filters(Runs::taps));
    PackedConv depthwise({layer, outputs, 1, 1, with_and_without[outputs % 2]});
    check(depthwise, depthwise.depthwise_filters());
  }
}

TEST_CASE("one fixed row is requantised and added to a residual") {
  PackedConv c({matrix_layer(1), 1, 10, 67, WeightZeros::per_filter});
  const ResidualCase residual(1, 67, 0);
  const OutputQuantization quantization{-9, -60, 127};
  const auto in = c.conv.input_as<int8_t>();
  Output<int8_t> out(c.conv.layer, 67);
  integer_matmul(Serial{}, view<1, 10>(in.data.data()), c.conv.input_zero, c.panel_filters(),
                 view<1, 67>(out.data.data()), residual.after(quantization), c.scratch.data());
  CHECK(out.mismatches(residual.added_to(quantized(c.scaled_sums(), quantization, Ties::to_even), addition_ties)) == 0);
}

TEST_CASE("a large integer convolution is split into tasks that may run in any order") {
  int tasks = 0;
  const Executor counting = counting_backwards(tasks);
  const Layer layer = image_layer(2, {23, 3, 1, 1, 1, 1}, {25, 3, 1, 1, 1, 1});
  PackedConv c({layer, 1, 16, 70, WeightZeros::per_filter});
  CHECK(c.convolve<int32_t>(c.panel_filters(), Storage::dense, NoEpilogue{}, counting).mismatches(c.conv.sums()) == 0);
  CHECK(std::exchange(tasks, 0) > 1);
  PackedConv d({layer, 250, 1, 1, WeightZeros::none});
  CHECK(d.convolve<int32_t>(d.depthwise_filters(), Storage::dense, NoEpilogue{}, counting).mismatches(d.conv.sums()) ==
        0);
  CHECK(tasks > 1);
}
