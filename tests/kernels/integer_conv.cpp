#include "ingot/kernels/integer/conv.hpp"

#include "array_support.hpp"
#include "ingot/kernels/integer/winograd.hpp"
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
    const Index image_bytes = conv.layer.batch * covered(1) * covered(2) * conv.groups * conv.channels;
    scratch.assign(conv.channels % 4 == 0 ? detail::OutlierRoom(image_bytes).bytes : image_bytes + detail::image_slack,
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

  /// With a window that is known at compile time, which selects the sliding kernel.
  template <Index Side, Index Stride, class Result, class T = int8_t, class Finish = NoEpilogue>
  Output<Result> slide(Storage storage = Storage::dense, const Finish& finish = {},
                       const Executor& threads = backwards) {
    const auto in = conv.input_as<T>(storage);
    Output<Result> out(conv.layer, conv.filters());
    const auto fixed = window(FixedDims<Side, Side>{}, FixedDims<Stride, Stride>{}, FixedDims<1, 1>{},
                              image_window(conv.layer).pads_before);
    integer_conv(threads, in.image(), conv.input_zero + in.shift, depthwise_filters(), fixed, out.image(), finish,
                 scratch.data());
    return out;
  }

  /// Uses Winograd's method even where it does not pay, if the target has it.
  template <class Result, class T = int8_t, class Finish = NoEpilogue>
  Output<Result> winograd(Storage storage = Storage::dense, const Finish& finish = {},
                          const Executor& threads = backwards) {
    const auto in = conv.input_as<T>(storage);
    Output<Result> out(conv.layer, conv.filters());
    const detail::IntegerWinogradPlan plan(out.batch, out.height, out.width, conv.channels, conv.outputs);
    const Index image_bytes =
        out.batch * (detail::round_up(out.height, 4) + 2) * (detail::round_up(out.width, 4) + 2) * conv.channels;
    const Index bytes = plan.slots * plan.slot_bytes() + detail::OutlierRoom(image_bytes).bytes;
    struct alignas(64) Line {
      uint8_t bytes[64];
    };
    std::vector<Line> room(detail::ceil_div(bytes, 64));
    memset(room.data(), 0xA5, bytes);
    const PanelFilters filters = panel_filters();
#if defined(INGOT_SIMD_HAS_HALVES)
    const auto input = detail::QuantizedInput(in.data.data(), conv.input_zero + in.shift).with_other_sign();
    const auto output = detail::integer_output(out.image(), filters.tables, input.zero, finish);
    detail::convolve_winograd(threads, detail::plane_geometry_of(in.image(), image_window(conv.layer), out.image()),
                              input, plan, filters.weights, detail::TileSink::of(output), room.data());
#else
    integer_winograd_conv(threads, in.image(), conv.input_zero + in.shift, filters, image_window(conv.layer),
                          out.image(), finish, room.data());
#endif
    return out;
  }
};

Layer padded_layer(Index batch, Index height, Index width, Index taps = 3, Index stride = 1) {
  return image_layer(batch, {height, taps, stride, 1, taps / 2, taps / 2},
                     {width, taps, stride, 1, taps / 2, taps / 2});
}

template <Index Side, Index Stride> void check_sliding_window() {
  // Around the bands of 128 pixels and their widest rows of 64.
  constexpr Index widths[]{1, 2, 3, 5, 7, 8, 15, 32, 33, 63, 64, 65, 129};
  constexpr Index channels[]{16, 1, 32, 17, 8, 15};
  for (unsigned seed = 0; seed < 78; ++seed) {
    CAPTURE(Side, Stride, seed);
    const auto axis = [](Index outputs, Index before, Index after) {
      after = std::min(after, (outputs - 1) * Stride + Side - before - 1);
      return Axis{(outputs - 1) * Stride + Side - before - after, Side, Stride, 1, before, after};
    };
    const Index width = widths[seed % 13];
    const Layer layer = image_layer(1 + seed % 2, axis(1 + seed % (width < 16 ? 21 : 5), Index(seed % 4) - 1, seed % 5),
                                    axis(width, Index(seed / 4 % 4) - 1, seed / 5 % 5));
    PackedConv c({layer, channels[seed % 6], 1, 1, with_and_without[seed / 6 % 2]});
    const Reals expected = c.conv.sums();
    CHECK(c.slide<Side, Stride, int32_t>(storages[seed / 2 % 3]).mismatches(expected) == 0);
    CHECK(c.slide<Side, Stride, int32_t, uint8_t>().mismatches(expected) == 0);
  }
}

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

/// Draws the inputs near their zero point, as activations lie, except for one in `period`.
QuantizedConv with_few_outliers(QuantizedConv conv, Index period) {
  const Integers draws = random_integers(std::ssize(conv.input), 0, int32_t(period) - 1);
  for (size_t i = 0; i < draws.size(); ++i) {
    if (draws[i] != 0) conv.input[i] = std::clamp(conv.input_zero + conv.input[i] / 4, -128, 127);
  }
  return conv;
}

template <class T, Index Depth, Index Columns> void check_fixed_row(Index outlier_period = 1) {
  for (const WeightZeros zeros : with_and_without) {
    CAPTURE(Depth, Columns, zeros);
    PackedConv c(with_few_outliers({matrix_layer(1), 1, Depth, Columns, zeros}, outlier_period));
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

TEST_CASE("sliding depthwise windows are exact for any size, padding and storage") {
  check_sliding_window<3, 1>();
  check_sliding_window<3, 2>();
  check_sliding_window<5, 1>();
  check_sliding_window<5, 2>();
}

TEST_CASE("Winograd's method is exact at every edge of its tiles, blocks, strips and chunks") {
  for (unsigned seed = 0; seed < 81; ++seed) {
    CAPTURE(seed);
    const Index before = Index(seed % 4) - 1;
    const Layer layer = image_layer(1 + seed % 2, {3 + seed % 9 - before, 3, 1, 1, before, seed % 3},
                                    {1 + seed / 9 * 3, 3, 1, 1, 1, 1});
    PackedConv c({layer, 1, 4 + 4 * (seed % 10), 1 + seed % 67, WeightZeros::none});
    const Reals expected = c.conv.sums();
    CHECK(c.winograd<int32_t>(storages[seed % 3]).mismatches(expected) == 0);
    CHECK(c.winograd<int32_t, uint8_t>().mismatches(expected) == 0);
  }
  for (const Index channels : {124, 128, 132, 260}) {
    CAPTURE(channels);
    PackedConv c({padded_layer(1, 5, 6), 1, channels, 33, WeightZeros::none});
    CHECK(c.winograd<int32_t>().mismatches(c.conv.sums()) == 0);
  }
}

TEST_CASE("Winograd's transforms overflow for no pattern of signs") {
  // Each of these signs makes one position of a transformed input or filter as large as it can be.
  constexpr int input_signs[][6]{{1, 1, -1, 1, 1, 1}, {1, -1, -1, 1, 1, 1}, {1, 1, -1, -1, 1, 1}, {1, 1, 1, 1, 1, 1}};
  constexpr int filter_signs[][3]{{1, 1, 1}, {1, -1, 1}};
  constexpr Index channels = 2 * detail::IntegerWinogradPlan::chunk;
  for (unsigned pattern = 0; pattern < 32; ++pattern) {
    CAPTURE(pattern);
    QuantizedConv conv(image_layer(1, {6, 3}, {6, 3}), 1, channels, 1, WeightZeros::none);
    const auto fill = [&](Integers& values, const int* signs, Index side, bool negates) {
      for (Index i = 0; i < std::ssize(values); ++i) {
        values[i] = (signs[i / channels / side] == signs[i / channels % side]) != negates ? 127 : -128;
      }
    };
    fill(conv.input, input_signs[pattern % 4], 6, pattern / 8 % 2 == 1);
    fill(conv.weights, filter_signs[pattern / 4 % 2], 3, pattern / 16 == 1);
    CHECK(PackedConv(conv).winograd<int32_t>().mismatches(conv.sums()) == 0);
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
      CHECK(d.slide<3, 1, int32_t>().mismatches(depthwise.sums()) == 0);
    }
  }
}

TEST_CASE("inputs near their zero point are exact with no outliers, with a few, and with too many to list") {
  constexpr Index periods[]{1000000, 300, 60, 20, 5};
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const Layer layer = seed % 4 == 0 ? matrix_layer(pixel_edges[seed / 4 % 21]) : random_image_layer(seed);
    QuantizedConv conv(layer, 1 + seed % 7 / 5, 4 + 4 * (seed % 6), 1 + seed % 71, with_and_without[seed % 11 / 8]);
    conv.input_zero = seed % 3 == 0 ? -128 : conv.input_zero;
    PackedConv c(with_few_outliers(conv, periods[seed % 5]));
    const bool has_adjacent_taps = conv.groups == 1 && layer.axes[2].dilation == 1;
    const PanelFilters filters = c.panel_filters(has_adjacent_taps ? Runs::rows : Runs::taps);
    CHECK(c.convolve<int32_t, uint8_t>(filters, storages[seed / 3 % 3]).mismatches(c.conv.sums()) == 0);
    const OutputQuantization quantization{3};
    const Reals expected = quantized(c.scaled_sums(), quantization, Ties::to_even);
    CHECK(c.convolve<int8_t>(filters, Storage::dense, quantization).mismatches(expected) == 0);
  }
  for (const Index period : periods) check_fixed_row<int8_t, 132, 65>(period);
}

TEST_CASE("no two neighbouring inputs saturate their sum with extreme weights") {
  for (const int32_t zero : {-128, -48, -47, 0, 127}) {
    for (const int32_t weight : {-128, 127}) {
      for (int32_t first = -128; first < 128; first += first < 126 ? 2 : 1) {
        // The pairs around the largest safe sum, and the inputs around the smallest safe one.
        const int32_t shift = std::max(zero + 48, 0);
        for (const int32_t second : {2 * shift - first, 2 * shift - first + 1, 2 * shift - first + 3, shift - 129}) {
          CAPTURE(zero, weight, first, second);
          QuantizedConv conv(matrix_layer(1), 1, 8, 1, WeightZeros::none);
          conv.input_zero = zero;
          conv.input = {zero, zero, first, std::clamp(second, -128, 127), zero, zero, zero, zero};
          conv.weights.assign(8, weight);
          PackedConv c(conv);
          CHECK(c.convolve<int32_t>(c.panel_filters()).mismatches(conv.sums()) == 0);
        }
      }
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

TEST_CASE("tiles are requantised from registers at every width, and results far out of range saturate") {
  const OutputQuantization quantization{-21, -100, 90};
  for (Index outputs = 1; outputs <= 130; outputs += outputs % 4 == 1 ? 2 : 1) {
    CAPTURE(outputs);
    PackedConv c({padded_layer(1, 3, 9), 1, 4, outputs, WeightZeros::none});
    c.scales[outputs / 2] = 0x1p40F;
    const Reals expected = quantized(c.scaled_sums(), quantization, Ties::to_even);
    CHECK(c.convolve<int8_t>(c.panel_filters(), Storage::dense, quantization).mismatches(expected) == 0);
    const ResidualCase residual(27, outputs, outputs);
    const Reals added = residual.added_to(expected, addition_ties);
    CHECK(c.convolve<int8_t>(c.panel_filters(), Storage::dense, residual.after(quantization)).mismatches(added) == 0);
    CHECK(c.winograd<int8_t>(Storage::dense, residual.after(quantization)).mismatches(added) == 0);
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
  CHECK(std::exchange(tasks, 0) > 1);
  CHECK(d.slide<3, 1, int32_t>(Storage::dense, NoEpilogue{}, counting).mismatches(d.conv.sums()) == 0);
  CHECK(std::exchange(tasks, 0) > 1);
  PackedConv e({layer, 1, 32, 70, WeightZeros::none});
  CHECK(e.winograd<int32_t>(Storage::dense, NoEpilogue{}, counting).mismatches(e.conv.sums()) == 0);
  CHECK(tasks > 1);
}
