// The algebra of sizes against plain integers.
#include <cmath>
#include <random>

#include <catch2/catch_test_macros.hpp>

#include "ir/dim.hpp"
#include "support/error.hpp"

using namespace ingot::translator;

namespace {

struct Expression {
  Dim dim;
  std::function<int64_t(int64_t, int64_t)> value;
};

int64_t floored(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

Expression random_expression(std::mt19937& random, int depth) {
  const int64_t number = static_cast<int64_t>(random() % 13) - 4;
  if (depth == 0) {
    switch (random() % 3) {
    case 0: return {Dim::named("m", 0, 9), [](int64_t m, int64_t) { return m; }};
    case 1: return {Dim::named("n", 2, 12), [](int64_t, int64_t n) { return n; }};
    default: return {number, [=](int64_t, int64_t) { return number; }};
    }
  }
  const Expression a = random_expression(random, depth - 1);
  const Expression b = random_expression(random, static_cast<int>(random() % depth));
  const auto combined = [&](const Dim& dim, auto operation) {
    return Expression{dim, [=](int64_t m, int64_t n) { return operation(a.value(m, n), b.value(m, n)); }};
  };
  const int64_t divisor = number == 0 ? 2 : number;
  switch (random() % 8) {
  case 0: return combined(a.dim + b.dim, std::plus<>());
  case 1: return combined(a.dim - b.dim, std::minus<>());
  case 2: return combined(a.dim * b.dim, std::multiplies<>());
  case 3: return combined(min(a.dim, b.dim), [](int64_t x, int64_t y) { return std::min(x, y); });
  case 4: return combined(max(a.dim, b.dim), [](int64_t x, int64_t y) { return std::max(x, y); });
  case 5: return combined(floor_div(a.dim, divisor), [=](int64_t x, int64_t) { return floored(x, divisor); });
  case 6: return combined(ceil_div(a.dim, divisor), [=](int64_t x, int64_t) { return -floored(-x, divisor); });
  default:
    return combined(floor_div(a.dim, max(b.dim, 1)),
                    [](int64_t x, int64_t y) { return floored(x, std::max<int64_t>(y, 1)); });
  }
}

} // namespace

TEST_CASE("a size has the value of its expression, within its bounds") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Expression expression = random_expression(random, 1 + trial % 4);
    bool holds = true;
    for (int64_t m = 0; m <= 9; ++m) {
      for (int64_t n = 2; n <= 12; ++n) {
        const int64_t value = expression.value(m, n);
        holds &= expression.dim.evaluate({{"m", m}, {"n", n}}) == value && value >= expression.dim.lower() &&
                 value <= expression.dim.upper();
      }
    }
    INFO("trial " << trial << ": " << to_string(expression.dim));
    REQUIRE(holds);
  }
}

TEST_CASE("the sizes of reshapes and strided layers simplify") {
  const Dim batch = Dim::named("batch", 1, 8);
  const Dim frames = Dim::named("frames", 1, 100);
  CHECK(floor_div(batch * frames * 64, batch * 16) == frames * 4);
  CHECK(floor_div(frames * 2 + 1, 2) == frames);
  CHECK(min(frames, 100) == frames);
  CHECK(always_equal(floor_div(frames - 1, 2) + 1, ceil_div(frames, 2)));
}

TEST_CASE("an overflow is an error") { CHECK_THROWS_AS(Dim(int64_t{1} << 40) * (int64_t{1} << 40), Error); }
