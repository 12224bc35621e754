#include "run/verify/compare.hpp"

#include <algorithm>
#include <cmath>

#include "run/data/tensors.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

/// The tensors that are compared both have noise, of which a few runs show only a part.
constexpr double noise_margin = 2;

double scale_of(const Tensor& tensor, bool strict) {
  std::vector<double> magnitudes;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (std::isfinite(tensor.real(i))) magnitudes.push_back(std::abs(tensor.real(i)));
  }
  if (magnitudes.empty()) return 0;
  const double unit = std::min(1.0, std::ranges::max(magnitudes));
  if (strict || unit < 1) return unit;
  std::ranges::sort(magnitudes);
  const auto median = [&] { return magnitudes[(magnitudes.size() - 1) / 2]; };
  const double of_all = median();
  // A mask's fill, such as -1e9, must not drown the values beside it.
  magnitudes.erase(std::ranges::unique(magnitudes).begin(), magnitudes.end());
  return std::max(unit, std::min(of_all, median()));
}

double distance(const Tensor& actual, const Tensor& expected, int64_t index) {
  if (actual.dtype() == DType::string) return actual.string(index) == expected.string(index) ? 0 : INFINITY;
  const double a = actual.real(index);
  const double b = expected.real(index);
  // Large integers can differ and still round to the same double.
  if (!is_float(actual.dtype()) && actual.integer(index) != expected.integer(index))
    return std::max(1.0, std::abs(a - b));
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

std::string element_text(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::string) return quoted_name(tensor.string(index));
  return is_float(tensor.dtype()) ? text("{:.7g}", tensor.real(index)) : text("{}", tensor.integer(index));
}

Ints position_of(int64_t index, const Ints& sizes) {
  Ints position = dense_strides(sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis) position[axis] = index / position[axis] % sizes[axis];
  return position;
}

bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }

/// Complex numbers as pairs along one more axis.
Tensor as_pairs(const Tensor& complex) {
  Ints sizes = complex.sizes();
  sizes.push_back(2);
  return unpack(bytes_of(complex), complex.dtype() == DType::c64 ? DType::f32 : DType::f64, sizes);
}

Comparison compare_on_average(const Tensor& actual, const Tensor& expected, double allowed) {
  Spread error;
  error.widen(actual, expected);
  if (error.mean <= allowed) return {true, error.largest};
  return {false, error.largest, text("differs by {:.3g} on average, and {:.3g} is allowed", error.mean, allowed)};
}

} // namespace

void Spread::widen(const Tensor& moved, const Tensor& original) {
  if (moved.type() != original.type() || is_complex(moved.dtype())) return;
  double sum = 0;
  for (int64_t i = 0; i < moved.count(); ++i) {
    const double step = distance(moved, original, i);
    if (!std::isfinite(step)) continue;
    largest = std::max(largest, step);
    sum += step;
  }
  if (sum > 0) mean = std::max(mean, sum / double(moved.count()));
}

Comparison compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (actual.type() != expected.type()) {
    return {false, INFINITY, text("is {}, but should be {}", to_string(actual.type()), to_string(expected.type()))};
  }
  const DType dtype = expected.dtype();
  if (is_complex(dtype)) return compare(as_pairs(actual), as_pairs(expected), tolerance);

  if (tolerance.mean && is_integer(dtype)) return compare_on_average(actual, expected, *tolerance.mean);

  const bool real = is_float(dtype);
  const bool coarse = is_half(dtype) && !tolerance.strict;
  const double relative = tolerance.relative.value_or(coarse ? 1e-2 : 1e-3);
  const double absolute =
      tolerance.absolute.value_or(real ? (coarse ? 1e-2 : 1e-4) * scale_of(expected, tolerance.strict) : 0);

  Comparison result;
  int64_t failures = 0;
  int64_t worst = 0;
  double worst_error = 0;
  Spread excess;
  for (int64_t i = 0; i < expected.count(); ++i) {
    const double error = distance(actual, expected, i);
    result.largest_error = std::max(result.largest_error, error);
    if (error == 0) continue;
    const double beyond =
        std::isfinite(error) ? error - absolute - (real ? relative * std::abs(expected.real(i)) : 0) : error;
    if (beyond <= 0) continue;
    ++failures;
    excess.largest = std::max(excess.largest, beyond);
    excess.mean += beyond / double(expected.count());
    if (error > worst_error) {
      worst = i;
      worst_error = error;
    }
  }
  if (failures == 0) return result;
  const Spread& noise = tolerance.noise;
  result.needs_noise = excess.largest <= noise_margin * noise.largest && excess.mean <= noise_margin * noise.mean;
  if (result.needs_noise) return result;
  result.matches = false;
  result.problem =
      text("differs in {} of {} elements; at {} it is {}, but should be {}", failures, expected.count(),
           to_string(position_of(worst, expected.sizes())), element_text(actual, worst), element_text(expected, worst));
  if (real) result.problem += text(" (rtol {:.3g}, atol {:.3g})", relative, absolute);
  if (noise.largest > 0) {
    result.problem +=
        text("; the mean excess is {:.2g}, where rounding moves an element by up to {:.2g}, and {:.2g} on average",
             excess.mean, noise.largest, noise.mean);
  }
  return result;
}

Evidence evidence_in(const Tensor& expected, const Tolerance& tolerance) {
  if (expected.count() == 0) return Evidence::empty;
  if (expected.dtype() == DType::string) return Evidence::sound;
  if (is_complex(expected.dtype())) return evidence_in(as_pairs(expected), tolerance);
  // What a model would give that computed nothing.
  Tensor blank(expected.dtype(), expected.sizes());
  int64_t nans = 0;
  for (int64_t i = 0; i < expected.count(); ++i) {
    if (!std::isfinite(expected.real(i))) blank.copy_elements(i, expected, i);
    nans += std::isnan(expected.real(i)) ? 1 : 0;
  }
  if (nans == expected.count()) return Evidence::only_nan;
  const Comparison comparison = compare(blank, expected, tolerance);
  if (comparison.largest_error == 0) return Evidence::trivial;
  return comparison.matches ? Evidence::below_tolerance : Evidence::sound;
}

} // namespace ingot::translator
