#include "ingot/kernels/integer/ops.hpp"

#include <numeric>
#include <tuple>

#include "array_support.hpp"
#include "ingot/kernels/integer/dynamic_range.hpp"
#include "ingot/kernels/integer/elementwise.hpp"
#include "ingot/kernels/integer/normalize.hpp"
#include "ingot/kernels/integer/resample.hpp"
#include "integer_support.hpp"

using namespace ingot;
using namespace test;

namespace {

/// For results that are compared before rounding: half a step, and what float32 may lose on values up to 256.
constexpr double half_a_step = 0.5 + 1e-3;

void check_pools(const Layer& layer, Index channels, const Integers& values) {
  const Input<int8_t> in(layer, channels, values, channels % 3 == 0 ? Storage::gaps_between_pixels : Storage::dense);
  const int32_t zero = random_integers(1)[0];
  Reals largest(layer.output_pixels() * channels, -128);
  Reals sums(largest.size());
  Integers taps(layer.output_pixels());
  for (const Layer::Link& link : layer.links()) {
    ++taps[link.output];
    for (Index c = 0; c < channels; ++c) {
      const double value = values[link.input * channels + c];
      largest[link.output * channels + c] = std::max(largest[link.output * channels + c], value);
      sums[link.output * channels + c] += value - zero;
    }
  }
  Output<int8_t> out(layer, channels);
  integer_max_pool(in.image(), image_window(layer), out.image());
  CHECK(out.mismatches(largest) == 0);

  const OutputQuantization quantization{11, -90, 127};
  for (const Averaging averaging :
       {Averaging{.zero = zero, .scale = 0.83F},
        {.zero = zero, .scale = 0.83F / float(layer.taps()), .divisor = Divisor::in_scale}}) {
    Reals means = sums;
    for (Index i = 0; i < std::ssize(means); ++i) {
      const double divisor = averaging.divisor == Divisor::taps_inside ? std::max(taps[i / channels], 1) : 1;
      means[i] = saturated(sums[i] * averaging.scale / divisor, quantization);
    }
    integer_average_pool(in.image(), averaging, image_window(layer), out.image(), quantization);
    CHECK(out.mismatches(means, half_a_step) == 0);
  }
}

void check_softmax(Index rows, Index columns, const Integers& values, float input_scale) {
  CAPTURE(columns, input_scale);
  const OutputQuantization quantization{-128};
  Reals expected(values.size());
  for (Index first = 0; first < rows * columns; first += columns) {
    const auto weight = [&](Index i) { return std::exp(double(input_scale) * values[first + i]); };
    double total = 0;
    for (Index i = 0; i < columns; ++i) total += weight(i);
    for (Index i = 0; i < columns; ++i) expected[first + i] = saturated(256 * weight(i) / total, quantization);
  }
  std::vector<float> table(256);
  for (int n = 0; n < 256; ++n) table[n] = float(std::exp(-n * double(input_scale)));
  const Exponentials exponentials{input_scale, table.data()};

  const Input<int8_t> in(matrix_layer(rows), columns, values, Storage::gaps_between_pixels);
  Output<int8_t> out(matrix_layer(rows), columns);
  integer_softmax(in.matrix(), exponentials, 256, out.matrix(), quantization);
  CHECK(out.mismatches(expected, half_a_step) == 0);

  for (Index row = 0; row < rows; ++row)
    std::copy_n(&in.data[row * in.pixel_stride], columns, &out.data[row * (columns + 1)]);
  const auto same = view(std::as_const(out.data).data(), dims(rows, columns), dims(columns + 1, Index{1}));
  integer_softmax(same, exponentials, 256, out.matrix(), quantization);
  CHECK(out.mismatches(expected, half_a_step) == 0);
}

template <Norm Kind> void check_normalize(Index rows, Index columns, const Integers& values, int32_t zero) {
  CAPTURE(columns, zero, Kind == Norm::standard);
  constexpr float epsilon = 1e-4F;
  const OutputQuantization quantization{9, -120, 127};
  const auto gains = stored_as<float>(random_integers(columns, -60, 60));
  const auto biases = stored_as<float>(random_integers(columns, -20, 20));
  Reals expected(values.size());
  for (Index first = 0; first < rows * columns; first += columns) {
    double center = Kind == Norm::standard ? 0 : zero;
    for (Index i = 0; Kind == Norm::standard && i < columns; ++i) center += values[first + i] / double(columns);
    double variance = epsilon;
    for (Index i = 0; i < columns; ++i) variance += std::pow(values[first + i] - center, 2) / double(columns);
    for (Index i = 0; i < columns; ++i) {
      expected[first + i] =
          saturated((values[first + i] - center) / std::sqrt(variance) * gains[i] + biases[i], quantization);
    }
  }
  const Input<int8_t> in(matrix_layer(rows), columns, values, Storage::gaps_between_pixels);
  Output<int8_t> out(matrix_layer(rows), columns);
  integer_normalize<Kind>(in.matrix(), zero, epsilon, gains.data(), biases.data(), out.matrix(), quantization);
  CHECK(out.mismatches(expected, half_a_step) == 0);
}

/// The tables that stretch an axis linearly, with its corners aligned.
struct Stretch {
  Integers indices;
  std::vector<float> weights;

  Stretch(Index inputs, Index outputs) {
    for (Index o = 0; o < outputs; ++o) {
      const float position = float(o * (inputs - 1)) / float(std::max<Index>(outputs - 1, 1));
      const auto first = int32_t(position);
      indices.insert(indices.end(), {first, std::min(first + 1, int32_t(inputs - 1))});
      weights.insert(weights.end(), {1 - (position - float(first)), position - float(first)});
    }
  }
  auto tables() const { return taps(indices.data(), weights.data(), 2_c); }
};

template <class Channels> void check_resample(Index height, Index width, Channels channels) {
  CAPTURE(height, width, Index(channels));
  const Summand input{0.83F, -9};
  const OutputQuantization quantization{4, -100, 127};
  const Stretch rows(3, height), columns(5, width);
  const Integers values = random_integers(Index{30} * channels);
  Reals expected(2 * height * width * channels);
  for (Index i = 0; i < std::ssize(expected); ++i) {
    const Index pixel = i / channels;
    for (const Index y : {2 * (pixel / width % height), 2 * (pixel / width % height) + 1}) {
      for (const Index x : {2 * (pixel % width), 2 * (pixel % width) + 1}) {
        const Index source = (pixel / width / height * 3 + rows.indices[y]) * 5 + columns.indices[x];
        expected[i] += double(rows.weights[y]) * columns.weights[x] * input.factor *
                       (values[source * channels + i % channels] - input.zero);
      }
    }
    expected[i] = saturated(expected[i], quantization);
  }
  const auto bytes = stored_as<int8_t>(values);
  const auto in = view(bytes.data(), dims(2_c, 3_c, 5_c, channels));
  Output<int8_t> apart(image_layer(2, {height}, {width}), channels);
  integer_resample(Serial{}, in, rows.tables(), columns.tables(), apart.image(), input, quantization);
  CHECK(apart.mismatches(expected, half_a_step) == 0);

  std::vector<int8_t> dense(expected.size());
  const auto out = view(dense.data(), dims(2_c, height, width, channels));
  integer_resample(backwards, in, rows.tables(), columns.tables(), out, input, quantization);
  CHECK(apart.mismatches({dense.begin(), dense.end()}) == 0);
}

/// By the formula of ONNX's DynamicQuantizeLinear.
bool has_right_range(const std::vector<float>& values) {
  float lowest = 0;
  float highest = 0;
  for (const float value : values) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const float expected_scale = lowest == highest ? 1 : (highest - lowest) / 255;
  float scale = -1;
  uint8_t zero = 99;
  dynamic_range(values.data(), std::ssize(values), &scale, &zero);
  return scale == expected_scale && float(zero) == std::rint(-lowest / expected_scale);
}

} // namespace

TEST_CASE("integer pools are right for any window, at every edge of a vector") {
  for (unsigned seed = 0; seed < 210; ++seed) {
    CAPTURE(seed);
    const Layer layer = random_image_layer(seed);
    const Index channels = 1 + seed % 35;
    check_pools(layer, channels, random_integers(layer.input_pixels() * channels));
  }
}

TEST_CASE("a global pool of extreme values does not overflow") {
  const Layer layer = image_layer(1, {40, 40}, {40, 40});
  for (const int32_t value : {-128, 127}) check_pools(layer, 17, Integers(layer.input_pixels() * 17, value));
}

TEST_CASE("integer additions are exact at every edge of a vector, with a broadcast row and in place") {
  for (const Index columns : edges) {
    for (const Index right_stride : {Index{0}, columns + 2}) {
      CAPTURE(columns, right_stride);
      const Integers values = random_integers(3 * columns);
      const ResidualCase right(3, columns, right_stride);
      const auto right_view = view(right.others.data(), dims(3_c, columns), dims(right_stride, 1_c));
      const Reals expected = right.added_to(Reals(values.begin(), values.end()), addition_ties);

      auto left = stored_as<int8_t>(values);
      const auto left_view = view(left.data(), dims(3_c, columns));
      Output<int8_t> out(matrix_layer(3), columns);
      integer_add(left_view, right_view, out.matrix(), ResidualCase::addition);
      CHECK(out.mismatches(expected) == 0);
      integer_add(left_view, right_view, left_view, ResidualCase::addition);
      CHECK(Reals(left.begin(), left.end()) == expected);
    }
  }
}

TEST_CASE("integer additions round every pair of values to the nearest, for small and large factors") {
  struct Case {
    Summand left, right;
    OutputQuantization sum;
  };
  Integers lefts, rights;
  for (int32_t i = 0; i < 256 * 256; ++i) {
    lefts.push_back(i / 256 - 128);
    rights.push_back(i % 256 - 128);
  }
  const Input<int8_t> left(matrix_layer(256), 256, lefts), right(matrix_layer(256), 256, rights);
  for (const Case& c :
       {Case{{0.4371F, -128}, {0.6113F, 127}, {3}}, Case{{0.0013F, 7}, {1.9F, -3}, {-128}},
        Case{{5.37F, 127}, {3.11F, 127}, {127, -50, 127}}, Case{{300000, -128}, {700000, 127}, {127}}}) {
    CAPTURE(c.left.factor);
    Reals expected(lefts.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      expected[i] = saturated(double(c.left.factor) * (lefts[i] - c.left.zero) +
                                  double(c.right.factor) * (rights[i] - c.right.zero),
                              c.sum);
    }
    Output<int8_t> out(matrix_layer(256), 256);
    integer_add(left.matrix(), right.matrix(), out.matrix(), Addition(c.left, c.right, c.sum));
    CHECK(out.mismatches(expected, half_a_step) == 0);
  }
}

TEST_CASE("integer multiplications round every pair of values to the nearest, for small and large factors") {
  std::vector<int8_t> all(256);
  std::iota(all.begin(), all.end(), -128);
  for (const auto& [left_zero, right_zero, factor] :
       {std::tuple(-128, -128, 0.0039F), {127, -128, 0.0021F}, {3, -7, 0.37F}, {0, 0, 1024.0F}, {127, 127, 1e-9F}}) {
    const OutputQuantization quantization{-30, -128, 120};
    Reals expected;
    for (const int8_t left : all) {
      for (const int8_t right : all)
        expected.push_back(saturated(double(factor) * (left - left_zero) * (right - right_zero), quantization));
    }
    Output<int8_t> out(matrix_layer(256), 256);
    integer_multiply(view<256, 1>(all.data()), view<256>(all.data()), out.matrix(),
                     Multiplication(left_zero, right_zero, factor, quantization));
    CHECK(out.mismatches(expected, half_a_step) == 0);
  }
}

TEST_CASE("a gate multiplies the channels of each image, at every edge of a vector") {
  const OutputQuantization quantization{5};
  const Layer layer = image_layer(2, {2}, {3});
  for (const Index channels : edges) {
    CAPTURE(channels);
    const Integers values = random_integers(12 * channels);
    const auto gates = stored_as<int8_t>(random_integers(2 * channels));
    Reals expected(values.size());
    for (Index i = 0; i < 12 * channels; ++i) {
      const int gate = gates[i / (6 * channels) * channels + i % channels] + 128;
      expected[i] = saturated((values[i] - 11) * gate / 256.0, quantization);
    }
    const Input<int8_t> in(layer, channels, values, Storage::gaps_between_pixels);
    Output<int8_t> out(layer, channels);
    integer_multiply(in.image(), view(gates.data(), dims(2_c, 1_c, 1_c, channels)), out.image(),
                     Multiplication(11, -128, 1.0F / 256, quantization));
    CHECK(out.mismatches(expected, half_a_step) == 0);
  }
}

TEST_CASE("integer normalisation is right at every edge of a vector") {
  for (const Index columns : edges) {
    check_normalize<Norm::standard>(3, columns, random_integers(3 * columns), -128);
    check_normalize<Norm::root_mean_square>(3, columns, random_integers(3 * columns), 21);
  }
}

TEST_CASE("integer normalisation keeps the variance of the longest row far from the zero point") {
  Integers values(32768, 127);
  values[5] = 126;
  check_normalize<Norm::standard>(1, 32768, values, -128);
  check_normalize<Norm::root_mean_square>(1, 32768, values, -128);
}

TEST_CASE("integer resizing is right at every edge of a vector and of a strip") {
  for (const Index channels : edges) check_resample(7, 17, channels);
  for (const Index channels : {1023, 1024, 1025}) check_resample(2, 3, channels);
  for (const Index width : {1, 341, 342, 700}) check_resample(9, width, 3_c);
}

TEST_CASE("a table is looked up by the bits of each byte") {
  const auto table = stored_as<int8_t>(random_integers(256));
  for (const Index columns : {1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 257}) {
    CAPTURE(columns);
    Integers values(2 * columns);
    Reals expected(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t bits = i * 37 % 256;
      values[i] = int32_t(bits) - (bits < 128 ? 0 : 256);
      expected[i] = table[bits];
    }
    const Input<int8_t> in(matrix_layer(2), columns, values, Storage::gaps_between_pixels);
    Output<int8_t> out(matrix_layer(2), columns);
    look_up(in.matrix(), table.data(), out.matrix());
    CHECK(out.mismatches(expected) == 0);

    auto bytes = stored_as<uint8_t>(values);
    const auto both = view(bytes.data(), dims(2_c, columns));
    look_up(both, table.data(), view(at<int8_t>(bytes.data(), 0), both.shape));
    CHECK(std::equal(expected.begin(), expected.end(), at<int8_t>(bytes.data(), 0)));
  }
}

TEST_CASE("integer softmax is right at every edge of a vector") {
  for (const Index columns : edges) {
    for (const float input_scale : {0.004F, 0.06F, 1.5F}) {
      check_softmax(3, columns, random_integers(3 * columns), input_scale);
      // The zeros that fill up a last vector must not count as the largest value.
      check_softmax(3, columns, random_integers(3 * columns, -128, -120), input_scale);
    }
  }
}

TEST_CASE("the dynamic range finds the extremes wherever they lie") {
  for (Index count = 1; count <= 145; ++count) {
    CAPTURE(count);
    const auto noise = random(count);
    int wrong = 0;
    for (Index place = 0; place < count; ++place) {
      std::vector<float> values(noise.data(), noise.data() + count);
      values[count - 1 - place] = -2.3F;
      values[place] = 7.1F;
      wrong += has_right_range(values) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("the dynamic range always includes zero") {
  CHECK(has_right_range({}));
  for (const Index count : edges) {
    CAPTURE(count);
    for (const float value : {-3.5F, 0.0F, 3.5F}) CHECK(has_right_range(std::vector<float>(count, value)));
  }
  // Zero points of 0.5 and 1.5, which go to the even neighbour.
  CHECK(has_right_range({-0.5F, 254.5F}));
  CHECK(has_right_range({-1.5F, 253.5F}));
}
