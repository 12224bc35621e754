#include <bit>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>
#include <vector>

#include "ingot/simd/math.hpp"
#include "ingot/simd/memory.hpp"

using namespace ingot;
using simd::Vec;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Bit patterns from all over the range, and the special ones.
std::vector<float> samples() {
  std::vector<float> values{0.0F,  -0.0F, infinity, -infinity, NAN,      1,     -1,
                            88.7F, 88.8F, -103.9F,  3.4e38F,   -3.4e38F, 1e-45F};
  for (uint64_t bits = 0; bits < uint64_t{1} << 32; bits += 40'009)
    values.push_back(std::bit_cast<float>(uint32_t(bits)));
  return values;
}

/// In units of the last place. Results below the normal range only have to be there.
double worst_error(Vec (*function)(Vec), double (*oracle)(double)) {
  constexpr double least_normal = std::numeric_limits<float>::min();
  double worst = 0;
  for (const float x : samples()) {
    const double expected = oracle(x);
    const float actual = first(function(x));
    if (actual == float(expected) || (std::isnan(actual) && std::isnan(expected))) continue;
    if (std::abs(expected) < least_normal && std::abs(actual) < least_normal) continue;
    if (!std::isfinite(actual) || !std::isfinite(expected) || expected == 0) return HUGE_VAL;
    worst = std::max(worst, std::abs(actual - expected) / std::ldexp(1.0, std::ilogb(expected) - 23));
  }
  return worst;
}

} // namespace

TEST_CASE("elementary functions keep their stated error over the whole range") {
  CHECK(worst_error(simd::exp, std::exp) <= 2);
  CHECK(worst_error(simd::expm1, std::expm1) <= 5);
  CHECK(worst_error(simd::log, std::log) <= 2);
  CHECK(worst_error(simd::tanh, std::tanh) <= 7);
  CHECK(worst_error(simd::erf, std::erf) <= 8);
  CHECK(worst_error(simd::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }) <= 4);
  CHECK(worst_error([](Vec x) { return simd::exp_weight(-abs(x)); }, [](double x) { return std::exp(-std::abs(x)); }) <=
        3);
  CHECK(worst_error(simd::softplus, [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }) <= 4);
  CHECK(worst_error(simd::sin<>, std::sin) <= 4);
  CHECK(worst_error(simd::cos<>, std::cos) <= 4);
  CHECK(worst_error([](Vec x) { return simd::fractional_power(x, 0.25F); },
                    [](double x) { return std::pow(x, 0.25); }) <= 48);
}

TEST_CASE("rounding is exact") {
  CHECK(worst_error(simd::round, std::nearbyint) == 0);
  CHECK(worst_error(simd::floor, std::floor) == 0);
  CHECK(worst_error(simd::ceil, std::ceil) == 0);
}

TEST_CASE("saturating functions reach their limits and stay within them") {
  int beyond = 0;
  for (int step = 0; step < 12'000; ++step) {
    const float x = float(step) / 1000;
    beyond += first(simd::tanh(x)) > 1 || first(simd::erf(x)) > 1 ? 1 : 0;
  }
  CHECK(beyond == 0);
  CHECK(first(simd::tanh(-1e30F)) == -1);
  CHECK(first(simd::erf(infinity)) == 1);
  CHECK(first(simd::sigmoid(-infinity)) == 0);
  CHECK(first(simd::exp_weight(-infinity)) == 0);
}

TEST_CASE("extremes pass a NaN on") {
  CHECK(std::isnan(first(simd::max(NAN, 1.0F))));
  CHECK(std::isnan(first(simd::max(1.0F, NAN))));
  CHECK(std::isnan(first(simd::min(NAN, 1.0F))));
  CHECK(std::isnan(first(simd::min(1.0F, NAN))));
  CHECK(std::isnan(first(simd::clamp(NAN, 0.0F, 6.0F))));
}

TEMPLATE_TEST_CASE("partial loads and stores touch only their elements", "", float, int8_t, uint8_t, int16_t, int32_t,
                   Float16, BFloat16) {
  for (Index count = 1; count <= simd::lanes; ++count) {
    std::vector<TestType> from(count);
    std::vector<TestType> to(count + 1, TestType(99.0F));
    for (Index i = 0; i < count; ++i) from[i] = TestType(float(i + 1));
    const Vec loaded = simd::load(from.data(), count);
    simd::store(to.data(), loaded * 2.0F, count);

    CHECK(2 * sum_lanes(loaded) == float(count * (count + 1)));
    for (Index i = 0; i < count; ++i) CHECK(float(to[i]) == float(2 * i + 2));
    CHECK(float(to[count]) == 99);
  }
}

TEST_CASE("vectors convert as single elements do") {
  int differences = 0;
  for (const float x : samples()) {
    int32_t whole = 0;
    Float16 half{};
    simd::store(&whole, x, 1);
    simd::store(&half, x, 1);
    differences += whole == scalar::to_integer<int32_t>(x) && (std::isnan(x) || half.bits == Float16(x).bits) ? 0 : 1;
  }
  CHECK(differences == 0);
}

TEMPLATE_TEST_CASE("small floats round to nearest, ties to even", "", Float16, BFloat16, Float8E4M3FN, Float8E4M3FNUZ,
                   Float8E5M2, Float8E5M2FNUZ) {
  using Bits = decltype(TestType::bits);
  int faults = 0;
  for (Bits code = 0; code < TestType::saturated(infinity).bits; ++code) {
    const double below = float(TestType::from_bits(code));
    const double above = float(TestType::from_bits(code + 1));
    const double middle = (below + above) / 2;
    const bool right = below < above && TestType(below).bits == code && TestType(middle).bits == code + code % 2 &&
                       TestType(std::nextafter(middle, below)).bits == code &&
                       TestType(std::nextafter(middle, above)).bits == code + 1 && float(TestType(-above)) == -above;
    faults += right ? 0 : 1;
  }
  CHECK(faults == 0);
  CHECK(float(TestType(1.0F)) == 1);
  CHECK(std::isnan(float(TestType::saturated(NAN))));
}

TEST_CASE("small floats have the ranges of their specifications") {
  CHECK(float(Float16::saturated(1e9F)) == 65504);
  CHECK(float(Float16(65520.0F)) == infinity);
  CHECK(float(Float16::from_bits(1)) == 0x1p-24F);
  CHECK(float(Float8E4M3FN::saturated(1e9F)) == 448);
  CHECK(std::isnan(float(Float8E4M3FN(1e9F))));
  CHECK(float(Float8E4M3FNUZ::saturated(-infinity)) == -240);
  CHECK(Float8E4M3FNUZ(-0.0F).bits == 0);
  CHECK(float(Float8E5M2(1e9F)) == infinity);
  CHECK(float(Float8E5M2FNUZ::saturated(1e9F)) == 57344);
  CHECK(float(Float4E2M1(100.0F)) == 6);
  CHECK(float(Float4E2M1(0.75F)) == 1);
  CHECK(float(Float8E8M0(3.0F)) == 4);
  CHECK(float(Float8E8M0(3.0F, PowerRounding::down)) == 2);
}

TEST_CASE("integer arithmetic wraps, and reports division by zero") {
  Status status = Status::ok;
  CHECK(scalar::add<int32_t>(INT32_MAX, 1) == INT32_MIN);
  CHECK(scalar::multiply<uint16_t>(65535, 65535) == 1);
  CHECK(scalar::divide<int64_t>(INT64_MIN, -1, status) == INT64_MIN);
  CHECK(scalar::toward_divisor(scalar::remainder(-7, 3, status), 3) == 2);
  CHECK(scalar::power(-2, 5) == -32);
  CHECK(scalar::power(2, -1) == 0);
  CHECK(scalar::shift_left<uint8_t>(1, 8) == 0);
  CHECK(scalar::to_integer<int64_t>(1e30F) == INT64_MAX);
  CHECK(status == Status::ok);
  scalar::divide(1, 0, status);
  CHECK(status == Status::division_by_zero);
}
