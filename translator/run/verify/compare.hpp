// Judges a tensor against the expected one.
#pragma once

#include "ir/tensor.hpp"

namespace ingot::translator {

/// How far the elements of a tensor have been seen to move.
struct Spread {
  double largest = 0;
  double mean = 0;

  /// Takes in one more observation. Elements that are not finite, and tensors of another shape, show nothing.
  void widen(const Tensor& moved, const Tensor& original);
};

/// An element passes if |actual - expected| <= absolute + relative * |expected|, or if both are NaN.
struct Tolerance {
  /// By default 1e-3, or 1e-2 for 16-bit floats. It never applies to integers.
  std::optional<double> relative;
  /// By default zero for integers. For floats it is 1e-4 (1e-2 for 16-bit ones) times the expected tensor's scale: its
  /// largest magnitude up to 1, or its median magnitude if that is more. A large value that repeats counts once.
  std::optional<double> absolute;
  /// Whether the defaults make no allowance for 16-bit floats or for large values.
  bool strict = false;
  /// What the model's own rounding does to the tensor. Errors may go beyond the rest of the tolerance by twice this,
  /// each of them and on average.
  Spread noise{};
  /// For integers, in the place of all the above: the most that the mean of |actual - expected| may be.
  std::optional<double> mean{};
};

struct Comparison {
  bool matches = true;
  double largest_error = 0;
  /// For a mismatch: how many elements differ, and the worst of them.
  std::string problem{};
  /// Whether it would not match without the allowance for noise.
  bool needs_noise = false;
};

Comparison compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

/// How much it says that a tensor matches the expected one, from least to most.
enum class Evidence : uint8_t {
  only_nan,
  /// Zeros would match as well.
  below_tolerance,
  empty,
  /// Zeros, infinities and NaN, which many faults give too.
  trivial,
  sound,
};

Evidence evidence_in(const Tensor& expected, const Tolerance& tolerance);

} // namespace ingot::translator
