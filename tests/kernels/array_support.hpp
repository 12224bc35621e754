// xtensor arrays as the operands of kernels, and as their oracle in double precision.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <random>
#include <vector>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/views/xview.hpp>

#include "dense_support.hpp"

namespace test {

template <size_t Rank> using Doubles = xt::xtensor<double, Rank>;

/// Sizes at, below and above every multiple of a vector's width that a kernel treats differently.
inline constexpr Index edges[]{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 81};

/// A dense view whose extents are only known at run time.
template <class Array> auto view_of(Array& array) {
  return [&]<size_t... Axis>(std::index_sequence<Axis...>) {
    return ingot::view(array.data(), ingot::dims(Index(array.shape(Axis))...));
  }
  (std::make_index_sequence<Array::rank>());
}

/// The number of elements that are not within tolerance * (1 + |expected|). NaN matches NaN.
template <class Actual, class Expected>
int misses(const Actual& actual, const Expected& expected, double tolerance = 2e-6) {
  REQUIRE(actual.size() == expected.size());
  int count = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const auto got = double(actual.flat(i));
    const auto wanted = double(expected.flat(i));
    const bool close = std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted));
    count += close || got == wanted || (std::isnan(got) && std::isnan(wanted)) ? 0 : 1;
  }
  return count;
}

} // namespace test
