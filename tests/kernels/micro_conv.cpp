// On a host these run the portable inner loops. Those for Cortex-M run under QEMU, in e2e/test_firmware.py.
#include "ingot/kernels/integer/micro_conv.hpp"

#include "array_support.hpp"
#include "integer_support.hpp"

using namespace ingot;
using namespace test;

namespace {

constexpr WeightZeros with_and_without[]{WeightZeros::none, WeightZeros::shared};
constexpr OutputQuantization full_range{-5};
constexpr OutputQuantization clipped{-20, -20, 45};

enum class Multipliers { shared, per_filter };

/// A layer's tables and scratch.
struct MicroCase {
  QuantizedConv conv;
  Integers biases, multipliers;

  explicit MicroCase(const QuantizedConv& conv, Multipliers kind = Multipliers::per_filter)
      : conv(conv), biases(random_integers(conv.filters(), -5000, 5000)) {
    const auto typical = int32_t(conv.typical_scale() * 0x1p32);
    multipliers = random_integers(kind == Multipliers::shared ? 1 : conv.filters(), typical / 2, typical * 2);
  }

  /// Exactly as much as the kernel may use, for the sanitizer to see more.
  std::vector<int32_t> scratch(Index adjacent) const {
    return std::vector<int32_t>((detail::micro_scratch_bytes(conv.depth(), conv.outputs, adjacent) + 3) / 4,
                                0x5A5A5A5A);
  }

  Reals expected(OutputQuantization quantization) const {
    Reals sums = conv.sums();
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = (sums[i] + biases[i % biases.size()]) * multipliers[i % multipliers.size()] / 0x1p32;
    }
    return quantized(sums, quantization, Ties::up);
  }

  /// Calls body(filters), with an offset if the weights have a zero point.
  template <class Filters, class Body> void with_offset(const Filters& filters, Index count, Body body) const {
    if (conv.zero_points == WeightZeros::none) return body(filters);
    const auto offsets = micro_weights(Integers(count, -conv.weight_zeros[0]), count);
    body(WithOffset<Filters>{filters, offsets.data()});
  }

  template <class Body> void with_filters(Body body) const {
    const auto weights = micro_weights(conv.weights, conv.depth());
    Integers folded = conv.weight_sums();
    for (size_t i = 0; i < folded.size(); ++i) folded[i] = biases[i] - conv.input_zero * folded[i];
    const Index step = multipliers.size() > 1 ? 1 : 0;
    with_offset(MicroFilters{weights.data(), folded.data(), multipliers.data(), step, conv.groups}, conv.depth(), body);
  }

  template <class Finish> Output<int8_t> convolve(const Finish& finish, Storage storage = Storage::dense) {
    const auto in = conv.input_as<int8_t>(storage);
    Output<int8_t> out(conv.layer, conv.filters());
    with_filters([&](const auto& filters) {
      micro_conv(in.image(), conv.input_zero, filters, image_window(conv.layer), out.image(), finish,
                 scratch(storage == Storage::planar ? 1 : conv.channels).data());
    });
    return out;
  }

  template <class Finish> Output<int8_t> multiply(const Finish& finish, Storage storage = Storage::dense) {
    const auto in = conv.input_as<int8_t>(storage);
    Output<int8_t> out(conv.layer, conv.outputs);
    with_filters([&](const auto& filters) {
      micro_matmul(in.matrix(), filters, out.matrix(), finish,
                   scratch(storage == Storage::planar ? 1 : conv.channels).data());
    });
    return out;
  }

  template <class Depth, class Finish> Output<int8_t> multiply_vector(Depth depth, const Finish& finish) const {
    const auto in = conv.input_as<int8_t>();
    Output<int8_t> out(conv.layer, conv.outputs);
    with_filters([&](const auto& filters) {
      micro_matvec(view(in.data.data(), dims(1_c, depth)), filters, out.matrix(), finish);
    });
    return out;
  }

  template <class W>
  Output<int8_t> depthwise(W window, OutputQuantization quantization, Storage storage = Storage::dense) const {
    const auto in = conv.input_as<int8_t>(storage);
    const auto weights = micro_depthwise_weights(conv);
    Output<int8_t> out(conv.layer, conv.groups);
    with_offset(MicroDepthwiseFilters{weights.data(), biases.data(), multipliers.data()}, conv.groups,
                [&](const auto& filters) {
                  micro_depthwise(in.image(), conv.input_zero, filters, window, out.image(), quantization);
                });
    return out;
  }
};

} // namespace

TEST_CASE("micro products are exact at every edge of four rows and of a grain of weights") {
  for (const WeightZeros zeros : with_and_without) {
    for (Index rows = 0; rows <= 9; ++rows) {
      for (const Index depth : edges) {
        CAPTURE(zeros, rows, depth);
        MicroCase c({matrix_layer(rows), 1, depth, 1 + (rows + depth) % 6, zeros},
                    rows % 3 == 0 ? Multipliers::shared : Multipliers::per_filter);
        for (const Storage storage : storages) {
          CHECK(c.multiply(full_range, storage).mismatches(c.expected(full_range)) == 0);
        }
        CHECK(c.multiply(clipped).mismatches(c.expected(clipped)) == 0);
      }
    }
  }
}

TEST_CASE("micro products of one vector are exact at every edge of four outputs") {
  for (const WeightZeros zeros : with_and_without) {
    for (Index outputs = 1; outputs <= 13; ++outputs) {
      for (const Index depth : edges) {
        CAPTURE(zeros, outputs, depth);
        const MicroCase c({matrix_layer(1), 1, depth, outputs, zeros},
                          depth % 3 == 0 ? Multipliers::shared : Multipliers::per_filter);
        const ResidualCase residual(1, outputs, 0);
        for (const OutputQuantization quantization : {full_range, clipped}) {
          const Reals expected = c.expected(quantization);
          CHECK(c.multiply_vector(depth, quantization).mismatches(expected) == 0);
          const auto out = c.multiply_vector(depth, residual.after(quantization));
          CHECK(out.mismatches(residual.added_to(expected, Ties::up)) == 0);
        }
      }
      const MicroCase fixed({matrix_layer(1), 1, 19, outputs, zeros});
      CHECK(fixed.multiply_vector(19_c, full_range).mismatches(fixed.expected(full_range)) == 0);
    }
  }
}

TEST_CASE("micro convolutions are exact for any window, groups, strides and residual") {
  for (unsigned seed = 0; seed < 360; ++seed) {
    CAPTURE(seed);
    const Layer layer = random_image_layer(seed);
    MicroCase c({layer, 1 + seed % 7 / 5 * (1 + seed % 2), 1 + seed % 5, 1 + seed % 11, with_and_without[seed / 3 % 2]},
                seed % 13 < 4 ? Multipliers::shared : Multipliers::per_filter);
    const ResidualCase residual(layer.output_pixels(), c.conv.filters(), seed % 4 == 0 ? 0 : c.conv.filters() + 2);
    for (const OutputQuantization quantization : {full_range, clipped}) {
      const Reals expected = c.expected(quantization);
      CHECK(c.convolve(quantization, storages[seed % 3]).mismatches(expected) == 0);
      CHECK(c.convolve(residual.after(quantization)).mismatches(residual.added_to(expected, Ties::up)) == 0);
    }
  }
}

TEST_CASE("micro convolutions whose taps are whole grains are exact for any window") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    MicroCase c({random_image_layer(seed), 1 + seed % 5 / 4, 16 + seed % 2 * 16, 1 + seed % 6, WeightZeros::none});
    CHECK(c.convolve(clipped, storages[seed % 3]).mismatches(c.expected(clipped)) == 0);
  }
}

TEST_CASE("micro convolutions with one tap are exact with strides, groups and padding at the end") {
  for (const Index channels : {3, 4, 15, 16, 17}) {
    for (const Index after : {0, 3}) {
      CAPTURE(channels, after);
      MicroCase c({image_layer(2, {5, 1, 2}, {7, 1, 3, 1, 0, after}), 2, channels, 5, WeightZeros::none});
      CHECK(c.convolve(full_range).mismatches(c.expected(full_range)) == 0);
    }
  }
}

TEST_CASE("a micro product may overwrite the rows that it has read") {
  for (const Index depth : {7, 16}) {
    CAPTURE(depth);
    MicroCase c({matrix_layer(11), 1, depth, depth, WeightZeros::none});
    auto data = stored_as<int8_t>(c.conv.input);
    const auto rows = view(data.data(), dims(UpTo<16>{11}, depth));
    c.with_filters(
        [&](const auto& filters) { micro_matmul(rows, filters, rows, full_range, c.scratch(depth).data()); });
    CHECK(Reals(data.begin(), data.end()) == c.expected(full_range));
  }
}

TEST_CASE("micro depthwise convolutions are exact for any window") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const MicroCase c({random_image_layer(seed), 1 + seed % 19, 1, 1, with_and_without[seed / 3 % 2]});
    const OutputQuantization quantization = seed % 5 < 2 ? clipped : full_range;
    const Storage storage = seed % 3 == 0 ? Storage::gaps_between_pixels : Storage::dense;
    CHECK(c.depthwise(image_window(c.conv.layer), quantization, storage).mismatches(c.expected(quantization)) == 0);
  }
}

TEST_CASE("micro depthwise convolutions with unrolled taps are exact at every edge of four channels") {
  const Layer layer = image_layer(2, {5, 3, 2, 1, 1, 1}, {6, 3, 1, 2, 1, 2});
  const auto fixed = window(dims(3_c, 3_c), dims(2_c, 1_c), dims(1_c, 2_c), dims(1_c, 1_c));
  for (const WeightZeros zeros : with_and_without) {
    for (Index channels = 1; channels <= 17; ++channels) {
      CAPTURE(zeros, channels);
      const MicroCase c({layer, channels, 1, 1, zeros});
      CHECK(c.depthwise(fixed, full_range).mismatches(c.expected(full_range)) == 0);
    }
  }
}

TEST_CASE("extreme operands saturate no partial sum of a micro kernel") {
  // Each bias takes the exact sum off again, and a multiplier of a quarter leaves an error of four in sight.
  const auto magnified = [](QuantizedConv conv, unsigned corner) {
    conv.fill_with_extremes(corner);
    MicroCase c(conv);
    const Reals sums = conv.sums();
    for (Index i = 0; i < conv.filters(); ++i) c.biases[i] = int32_t(i) - int32_t(sums[i]);
    c.multipliers.assign(c.multipliers.size(), 1 << 30);
    return c;
  };
  for (const WeightZeros zeros : with_and_without) {
    for (unsigned corner = 0; corner < 16; ++corner) {
      CAPTURE(zeros, corner);
      MicroCase rows = magnified({matrix_layer(5), 1, 2049, 5, zeros}, corner);
      CHECK(rows.multiply(full_range).mismatches(rows.expected(full_range)) == 0);
      const MicroCase row = magnified({matrix_layer(1), 1, 2049, 5, zeros}, corner);
      CHECK(row.multiply_vector(row.conv.depth(), full_range).mismatches(row.expected(full_range)) == 0);
      const MicroCase image = magnified({image_layer(1, {5, 5}, {6, 5}), 13, 1, 1, zeros}, corner);
      CHECK(image.depthwise(image_window(image.conv.layer), full_range).mismatches(image.expected(full_range)) == 0);
    }
  }
}
