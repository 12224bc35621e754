// Judges a tensor against the expected one.
#pragma once

#include "ir/tensor.hpp"

namespace ingot::translator {

/// An element passes if |actual - expected| <= absolute + relative * |expected|, or if both are NaN.
struct Tolerance {
  /// By default 1e-3, or 1e-2 for 16-bit floats. It never applies to integers.
  std::optional<double> relative;
  /// By default zero for integers. For floats it is 1e-4 (1e-2 for 16-bit ones) times the expected tensor's scale: its
  /// largest magnitude up to 1, or its median magnitude if that is more.
  std::optional<double> absolute;
  /// Whether the defaults make no allowance for 16-bit floats or for large values.
  bool strict = false;
};

struct Comparison {
  bool matches = true;
  double largest_error = 0;
  /// For a mismatch: how many elements differ, and the worst of them.
  std::string problem;
};

Comparison compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

} // namespace ingot::translator
