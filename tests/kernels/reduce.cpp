#include "ingot/kernels/reduce.hpp"
#include "array_support.hpp"
#include "ingot/kernels/normalize.hpp"
#include "ingot/kernels/softmax.hpp"

using namespace ingot;
using namespace test;
using simd::Vec;

namespace {

/// Calls check(length, inner) with the lanes along the lines, and with the lanes across them.
template <class Check> void for_both_directions(Check check) {
  for (const Index length : edges) {
    CAPTURE(length);
    check(length, 1_c);
    for (const Index inner : {2, 4, 7, 8, 16, 19}) {
      CAPTURE(inner);
      check(length, inner);
    }
  }
}

template <class Array, class Inner> auto lines_of(Array& array, Inner inner) {
  return view(array.data(), dims(Index(array.shape(0)), Index(array.shape(1)), inner));
}

/// Folds the middle axis from first to last.
template <class Combine> Doubles<3> folded(const Doubles<3>& x, double start, Combine combine) {
  Doubles<3> result({x.shape(0), 1, x.shape(2)}, start);
  for (size_t a = 0; a < x.shape(0); ++a) {
    for (size_t b = 0; b < x.shape(1); ++b) {
      for (size_t c = 0; c < x.shape(2); ++c) result(a, 0, c) = combine(result(a, 0, c), x(a, b, c));
    }
  }
  return result;
}

Doubles<3> summed(const Doubles<3>& x) { return folded(x, 0, std::plus()); }

struct Scale {
  Vec operator()(Vec x, Vec factor) const { return x * factor; }
};

} // namespace

TEST_CASE("reduce folds floats") {
  for_both_directions([](Index length, auto inner) {
    const Floats<3> x = random(2, length, inner) - 1.0F;
    auto out = filled(0, 2, 1, inner);
    const auto result = view(out.data(), dims(2_c, 1_c, inner));
    reduce<Mean>(result, lines_of(x, inner));
    CHECK(misses(out, Doubles<3>(summed(x) / double(length))) == 0);
    reduce<Maximum>(result, lines_of(x, inner));
    CHECK(misses(out, folded(x, -INFINITY, [](double a, double b) { return std::max(a, b); })) == 0);
    reduce<Product>(result, lines_of(x, inner));
    CHECK(misses(out, folded(x, 1, std::multiplies())) == 0);
  });
}

TEST_CASE("reduce handles several axes, integers, NaN and empty lines") {
  const float x[] = {1, 2, 3, 4, 5, 6, 7, NAN};
  float out[2] = {};
  const auto interleaved = view(x, dims(2_c, 2_c, 2_c, 1_c), dims(2_c, 4_c, 1_c, 0_c));
  reduce<SumOfSquares, 2>(view<2, 1, 1, 1>(out), interleaved);
  CHECK(out[0] == 1 + 4 + 25 + 36);
  reduce<Minimum, 2>(view<2, 1, 1, 1>(out), interleaved);
  CHECK((out[0] == 1 && std::isnan(out[1])));
  reduce<Maximum>(view<1, 1>(out), view<0, 1>(x));
  CHECK(out[0] == -INFINITY);

  const int32_t whole[] = {-1, INT32_MAX, -2, 1};
  int32_t totals[2] = {};
  reduce<Sum>(view<1, 2>(totals), view<2, 2>(whole));
  CHECK((totals[0] == -3 && totals[1] == INT32_MIN));
  reduce<Mean>(view<1, 2>(totals), view<2, 2>(whole));
  CHECK(totals[0] == -1);
}

TEST_CASE("arg_reduce picks the first or last of equal extremes") {
  for_both_directions([](Index length, auto inner) {
    const Floats<3> x = xt::round(random(1, length, inner) * 3.0F);
    std::vector<int64_t> highest(inner);
    std::vector<int64_t> lowest(inner);
    arg_reduce<Maximum>(view(highest.data(), dims(1_c, 1_c, inner)),
                        view(x.data(), dims(1_c, UpTo<99>{length}, inner)));
    arg_reduce<Minimum, Tie::last>(view(lowest.data(), dims(1_c, 1_c, inner)), lines_of(x, inner));
    for (Index i = 0; i < inner; ++i) {
      std::vector<float> line(length);
      for (Index at = 0; at < length; ++at) line[at] = x(0, at, i);
      CHECK(highest[i] == std::max_element(line.begin(), line.end()) - line.begin());
      CHECK(lowest[i] == line.rend() - std::min_element(line.rbegin(), line.rend()) - 1);
    }
  });

  const float with_nan[] = {1, NAN, 5, NAN};
  int64_t position = 0;
  arg_reduce<Maximum>(view<1, 1>(&position), view<4, 1>(with_nan));
  CHECK(position == 1);
}

TEST_CASE("softmax and log_softmax survive large values") {
  for_both_directions([](Index length, auto inner) {
    Floats<3> x = random(2, length, inner) * 20.0F + 1000.0F;
    if (length > 1) x(0, 0, 0) = -INFINITY;
    const Doubles<3> weights = xt::exp(Doubles<3>(x) - 1000.0);
    const Doubles<3> expected = weights / summed(weights);

    Floats<3> logarithms = x;
    log_softmax(Serial{}, lines_of(logarithms, inner), lines_of(x, inner));
    CHECK(misses(logarithms, Doubles<3>(xt::log(expected))) == 0);
    softmax(backwards, lines_of(x, inner), lines_of(x, inner));
    CHECK(misses(x, expected) == 0);
  });

  float rows[] = {0, 0, 1, NAN, -INFINITY, -INFINITY};
  softmax(Serial{}, view<3, 2, 1>(rows), view<3, 2, 1>(rows));
  CHECK((rows[0] == 0.5F && std::isnan(rows[2]) && std::isnan(rows[4])));
}

TEST_CASE("normalize is stable under a large mean") {
  for_both_directions([](Index length, auto inner) {
    // The mean is exact, so that the result shows the kernel's error and not the number format's.
    Floats<3> x = xt::round(random(2, length, inner) * 8.0F);
    xt::view(x, xt::all(), xt::range(0, 1)) -= summed(x);
    const Doubles<3> centred = x;
    x += 100'000.0F;
    const auto factors = random(length, 1);
    const Doubles<3> deviation = xt::sqrt(summed(centred * centred) / double(length) + 1e-5);

    normalize<Norm::standard, 1, Scale>(Serial{}, 1e-5F, lines_of(x, inner), lines_of(x, inner),
                                        view(factors.data(), dims(length, 1_c)));
    CHECK(misses(x, Doubles<3>(centred / deviation * factors)) == 0);

    x = centred;
    normalize<Norm::root_mean_square>(Serial{}, 1e-5F, lines_of(x, inner), lines_of(x, inner));
    CHECK(misses(x, Doubles<3>(centred / deviation)) == 0);
  });
}
