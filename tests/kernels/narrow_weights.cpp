// Weights that are narrower than float, and products of bfloat16. The oracles compute on the same numbers as floats.
#include <bit>

#include "ingot/kernels/conv.hpp"
#include "ingot/kernels/dense/widen.hpp"
#include "ingot/kernels/matmul.hpp"
#include "window_support.hpp"

using namespace ingot;
using namespace test;

namespace {

template <class T, size_t Rank> std::vector<T> stored_as(const Floats<Rank>& numbers) {
  std::vector<T> result;
  for (const float x : numbers.storage()) result.push_back(T(x));
  return result;
}

/// Multiples of 1 / `steps`, which every type holds, and whose sums are exact in any order.
template <size_t Rank> Floats<Rank> coarse(Floats<Rank> numbers, float steps = 128) {
  for (float& x : numbers.storage()) x = std::round(x * 127) / steps;
  return numbers;
}

/// [matrices, panels, depth, 16] as [matrices, panels, depth / 2, 16, 2].
std::vector<BFloat16> pair_panels(const Floats<4>& panels) {
  std::vector<BFloat16> pairs(panels.size());
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i / 32 * 32 + i % 16 * 2 + i / 16 % 2] = BFloat16(panels.flat(i));
  return pairs;
}

struct ProductCase {
  Floats<3> a;
  Floats<3> b;
  Floats<1> bias;
  Floats<2> residual;
  Floats<2> expected;

  ProductCase(Index rows, Index depth, Index columns)
      : a(coarse(test::random(1, rows, depth))), b(coarse(test::random(1, depth, columns), 1)),
        bias(coarse(test::random(columns))), residual(coarse(test::random(rows, columns))), expected(bias - residual) {
    for (Index i = 0; i < rows * depth; ++i) {
      for (Index n = 0; n < columns; ++n) expected(i / depth, n) += a.flat(size_t(i)) * b(0, i % depth, n);
    }
  }

  template <class Result = float, class A, class B, class Rows, class Columns>
  void check(A left, B right, Rows rows, Columns columns) const {
    CAPTURE(Index(rows), size(a, 2), Index(columns));
    std::vector<Result> actual(expected.size());
    matmul(backwards, left, right, view(bias.data(), dims(columns)), view(actual.data(), dims(rows, columns)),
           subtracting(residual));
    int wrong = 0;
    for (size_t i = 0; i < actual.size(); ++i) wrong += float(actual[i]) == float(Result(expected.flat(i))) ? 0 : 1;
    CHECK(wrong == 0);
  }
};

template <class Weight, class Rows, class Columns> void check_narrow(Rows rows, Index depth, Columns columns) {
  const ProductCase c(rows, depth, columns);
  const auto panels = stored_as<Weight>(pack(c.b));
  c.check(view(c.a.data(), dims(rows, depth)), packed(view(panels.data(), dims((columns + 15) / 16, depth, 16_c))),
          rows, columns);
}

template <class Result, class Rows, class Depth, class Columns>
void check_pairs(Rows rows, Depth depth, Columns columns) {
  const ProductCase c(rows, depth, columns);
  const auto a = stored_as<BFloat16>(c.a);
  const auto panels = pair_panels(pack(c.b));
  c.check<Result>(in_pairs(view(a.data(), dims(rows, depth))),
                  packed(in_pairs(view(panels.data(), dims((columns + 15) / 16, depth / 2_c, 32_c)))), rows, columns);
}

template <class Body> void for_each_tile_edge(Body body) {
  for (Index rows = 0; rows <= 21; ++rows) {
    for (const Index columns : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 129})
      body(rows, (rows + columns) % 6, columns);
  }
}

/// The same convolution over other types of operands.
template <class In, class Weights>
void check_conv(const Layer& layer, const ConvCase& c, In in, Weights weights, Index outputs) {
  const auto plain = pack(c.filters);
  const auto run = [&](auto input, auto filters) {
    Floats<2> results = c.actual;
    conv(Serial{}, input, filters, c.bias_view(), layer.window(), layer.gapped_output(results.data(), outputs),
         subtracting(c.residual));
    return results;
  };
  const auto expected = run(view(c.input.data(), layer.input_shape(size(c.input, 1))),
                            view(plain.data(), dims(size(plain, 0), size(plain, 1), size(plain, 2), 16_c)));
  CHECK(mismatches(run(in, weights), expected) == 0);
}

template <class T> void check_every_code() {
  std::vector<T> codes;
  for (uint32_t code = 0; code < 65536; ++code) codes.push_back(T::from_bits(uint16_t(code)));
  std::vector<float> wide(codes.size(), untouched);
  widen_weights(view(codes.data(), dims(Index{65535})), view(wide.data(), dims(Index{65535})));
  int wrong = 0;
  for (size_t i = 0; i + 1 < codes.size(); ++i) {
    const auto exact = float(codes[i]);
    wrong +=
        (std::isnan(exact) ? std::isnan(wide[i]) : std::bit_cast<uint32_t>(wide[i]) == std::bit_cast<uint32_t>(exact))
            ? 0
            : 1;
  }
  CHECK(wrong == 0);
  CHECK(wide.back() == untouched);
}

} // namespace

TEST_CASE("every half widens exactly") {
  check_every_code<Float16>();
  check_every_code<BFloat16>();
}

TEST_CASE("vectors round to bfloat16 as single numbers do") {
  int wrong = 0;
  for (uint32_t upper = 0; upper < 65536; ++upper) {
    for (const uint32_t lower : {0U, 1U, 0x7FFFU, 0x8000U, 0x8001U, 0xFFFFU}) {
      const auto x = std::bit_cast<float>(upper << 16 | lower);
      BFloat16 rounded[simd::lanes];
      simd::store(rounded, x);
      wrong += rounded[upper % simd::lanes].bits == BFloat16(x).bits ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("products with narrow weights are exact at every tile edge") {
  for_each_tile_edge([](Index rows, Index depth, Index columns) { check_narrow<Float16>(rows, depth, columns); });
  check_narrow<BFloat16>(3_c, 37, 41_c);
  check_narrow<int8_t>(1_c, 37, 150_c);
}

TEST_CASE("narrow weights need no packing") {
  const ProductCase c(2, 5, 19);
  const auto b = stored_as<Float16>(c.b);
  c.check(view<2, 5>(c.a.data()), view<5, 19>(b.data()), 2_c, 19_c);
}

TEST_CASE("products of pairs are exact at every tile edge") {
  for_each_tile_edge([](Index rows, Index depth, Index columns) { check_pairs<float>(rows, 2 * depth, columns); });
  check_pairs<BFloat16>(1_c, 74_c, 21_c);
}

TEST_CASE("convolutions take narrow weights and pairs under any window") {
  for (unsigned seed = 0; seed < 140; ++seed) {
    CAPTURE(seed);
    const Layer layer = random_layer(seed);
    const Index groups = 1 + seed % 7 / 5;
    const Index channels = 2 + seed % 3 * 2;
    const Index outputs = groups * (1 + seed % 70);
    ConvCase c(layer, groups, channels, outputs / groups);
    c.input = coarse(c.input);
    c.filters = coarse(c.filters);
    const auto panels = pack(c.filters);
    const auto shape = layer.input_shape(groups * channels);

    const auto halves = stored_as<Float16>(panels);
    check_conv(layer, c, view(c.input.data(), shape),
               view(halves.data(), dims(groups, size(panels, 1), size(panels, 2), 16_c)), outputs);
    const auto input = stored_as<BFloat16>(c.input);
    const auto pairs = pair_panels(panels);
    check_conv(layer, c, in_pairs(view(input.data(), shape)),
               in_pairs(view(pairs.data(), dims(groups, size(panels, 1), size(panels, 2) / 2, 32_c))), outputs);
  }
}
