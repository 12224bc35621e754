// Random tensors, views of them and comparisons, for the tests of the dense kernels.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#include <random>
#include <string>
#include <utility>
#include <vector>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>

#include "ingot/core/executor.hpp"
#include "ingot/kernels/dense/epilogue.hpp"

namespace test {

using ingot::Index;
template <size_t Rank> using Floats = xt::xtensor<float, Rank>;

template <class... Extents> Floats<sizeof...(Extents)> filled(float value, Extents... extents) {
  return Floats<sizeof...(Extents)>({size_t(Index(extents))...}, value);
}

/// Starts anew in each test case, since Catch2 shuffles those.
inline std::mt19937& seeded_generator() {
  static std::mt19937 generator;
  static std::string test_case;
  const std::string current = Catch::getResultCapture().getCurrentTestName();
  if (std::exchange(test_case, current) != current) generator.seed(1);
  return generator;
}

template <class... Extents> Floats<sizeof...(Extents)> random(Extents... extents) {
  std::mt19937& generator = seeded_generator();
  auto tensor = filled(0, extents...);
  for (float& element : tensor.storage()) element = std::uniform_real_distribution<float>(-1, 1)(generator);
  return tensor;
}

template <size_t Rank> Index size(const Floats<Rank>& tensor, size_t axis) { return Index(tensor.shape(axis)); }

/// The number of elements that differ by more than the tolerance, or are NaN.
template <size_t Rank>
int mismatches(const Floats<Rank>& actual, const Floats<Rank>& expected, float tolerance = 1e-4F) {
  REQUIRE(actual.shape() == expected.shape());
  int count = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    count += actual.flat(i) == expected.flat(i) || std::abs(actual.flat(i) - expected.flat(i)) <= tolerance ? 0 : 1;
  }
  return count;
}

/// What lies between the rows of a strided output, and must still lie there afterwards.
inline constexpr float untouched = 1234.0F;

/// [matrices, depth, columns] as [matrices, panels, depth, 16].
inline Floats<4> pack(const Floats<3>& matrices) {
  auto panels = filled(0, size(matrices, 0), (size(matrices, 2) + 15) / 16, size(matrices, 1), 16);
  for (Index m = 0; m < size(matrices, 0); ++m) {
    for (Index k = 0; k < size(matrices, 1); ++k) {
      for (Index n = 0; n < size(matrices, 2); ++n) panels(m, n / 16, k, n % 16) = matrices(m, k, n);
    }
  }
  return panels;
}

/// An epilogue whose result shows whether it was given the right row and column.
struct Subtract {
  ingot::simd::Vec operator()(ingot::simd::Vec x, ingot::simd::Vec y) const { return x - y; }
};

template <size_t Rank> auto subtracting(const Floats<Rank>& operand) {
  const Index columns = size(operand, Rank - 1);
  return ingot::epilogue<Subtract>(ingot::view(operand.data(), ingot::dims(Index(operand.size()) / columns, columns)));
}

/// Runs tasks last to first, as no serial loop would.
inline constexpr ingot::Executor backwards{[](void*, int count, void (*task)(void*, int), void* argument) {
                                             while (count > 0) task(argument, --count);
                                           },
                                           nullptr};

} // namespace test
