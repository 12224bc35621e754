#include "ingot/kernels/signal/fft.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <complex>
#include <numbers>
#include <random>
#include <vector>

using namespace ingot;

namespace {

std::complex<double> root(Index k, Index length) {
  return std::polar(1.0, -2 * std::numbers::pi * double(k % length) / double(length));
}

/// The largest distance from the sum that defines the transform. Each buffer is as small as it may be.
template <class T> double largest_error(Index lines, Index length, Index parts, Index bins) {
  std::mt19937 generator(length);
  std::vector<T> x(lines * length * parts);
  for (T& sample : x) sample = std::uniform_real_distribution<T>(-1, 1)(generator);
  std::vector<T> roots;
  for (Index k = 0; k < length; ++k) roots.insert(roots.end(), {T(root(k, length).real()), T(root(k, length).imag())});
  std::vector<T> scratch((parts == 1 && length % 2 == 0 ? 2 : 4) * length *
                         std::min<Index>(lines, sizeof(T) == 4 ? 16 : 1));
  std::vector<T> out(lines * bins * 2, T(1e9));
  fft(view(x.data(), dims(lines, length, parts)), view(roots.data(), dims(length, 2_c)),
      view(out.data(), dims(lines, bins, 2_c)), scratch.data());

  double error = 0;
  for (Index i = 0; i < lines * bins; ++i) {
    std::complex<double> rest(out[2 * i], out[2 * i + 1]);
    for (Index n = 0; n < length; ++n) {
      const T* sample = &x[(i / bins * length + n) * parts];
      rest -= std::complex<double>(sample[0], parts == 2 ? sample[1] : 0) * root(i % bins * n, length);
    }
    if (!(std::abs(rest) <= error)) error = std::isnan(std::abs(rest)) ? HUGE_VAL : std::abs(rest);
  }
  return error;
}

} // namespace

TEMPLATE_TEST_CASE("fft equals its definition", "", float, double) {
  for (const Index length : {1, 2, 3, 4, 6, 8, 10, 15, 16, 32, 49, 61, 64, 100}) {
    const double tolerance = 16 * std::numeric_limits<TestType>::epsilon() * std::sqrt(double(length));
    for (const Index lines : {1, 3, 4, 5, 8, 9, 16, 17}) {
      CAPTURE(length, lines);
      CHECK(largest_error<TestType>(lines, length, 2, length) < tolerance);
      CHECK(largest_error<TestType>(lines, length, 1, length) < tolerance);
      CHECK(largest_error<TestType>(lines, length, 1, length / 2 + 1) < tolerance);
    }
  }
}
