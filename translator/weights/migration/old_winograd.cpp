#include "weights/migration/old_winograd.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <regex>

namespace ingot::translator {
namespace {

using Matrix = std::vector<std::vector<double>>;

/// The transform along one axis: [samples, taps]. The last sample lies at infinity.
Matrix transform(int64_t samples, int64_t taps) {
  std::vector<double> points{0, 1, -1, 0.5, -0.5, 2, -2};
  if (samples == 6) points = {0, 0.625, -0.625, 1.5, -1.5};
  points.resize(samples - 1);
  Matrix matrix;
  for (const double point : points) {
    double weight = 1;
    for (const double other : points) weight /= other != point ? point - other : 1;
    std::vector<double>& row = matrix.emplace_back();
    for (int64_t tap = 0; tap < taps; ++tap, weight *= point) row.push_back(weight);
  }
  matrix.emplace_back(taps).back() = 1;
  return matrix;
}

/// The least-squares inverse, [taps, samples]. A sample's rounding error grows with its row, so each row is weighted.
Matrix inverse(const Matrix& matrix) {
  const size_t taps = matrix[0].size();
  // The normal equations, with their right-hand sides to the right.
  Matrix system(taps, std::vector<double>(taps + matrix.size()));
  for (size_t sample = 0; sample < matrix.size(); ++sample) {
    const std::vector<double>& row = matrix[sample];
    const double weight = 1 / std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    for (size_t i = 0; i < taps; ++i) {
      for (size_t j = 0; j < taps; ++j) system[i][j] += weight * row[i] * row[j];
      system[i][taps + sample] = weight * row[i];
    }
  }
  // They are positive definite, and so need no pivoting.
  for (size_t pivot = 0; pivot < taps; ++pivot) {
    const double diagonal = system[pivot][pivot];
    for (double& entry : system[pivot]) entry /= diagonal;
    for (size_t i = 0; i < taps; ++i) {
      const double factor = i == pivot ? 0 : system[i][pivot];
      for (size_t j = 0; j < system[i].size(); ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  for (std::vector<double>& row : system) row.erase(row.begin(), row.begin() + static_cast<ptrdiff_t>(taps));
  return system;
}

/// From [samples of a tile, anything] to [taps, the same].
Tensor recover_filters(const Tensor& samples, const Matrix& down, const Matrix& across) {
  const int64_t wide = std::ssize(across[0]);
  const int64_t positions = std::ssize(down[0]) * wide;
  const int64_t size = samples.count() / positions;
  Tensor filters(DType::f32, {std::ssize(down) * std::ssize(across) * size});
  float* next = filters.elements<float>().data();
  for (const std::vector<double>& row : down) {
    for (const std::vector<double>& column : across) {
      std::vector<double> sums(size);
      for (int64_t position = 0; position < positions; ++position) {
        const double weight = row[position / wide] * column[position % wide];
        const float* values = samples.elements<float>().data() + position * size;
        for (int64_t i = 0; i < size; ++i) sums[i] += weight * values[i];
      }
      next = std::transform(sums.begin(), sums.end(), next, [](double sum) { return static_cast<float>(sum); });
    }
  }
  return filters;
}

} // namespace

PackedWeights unpack_old_weights(std::string_view header, std::string_view packed) {
  // The outputs of a tile, the member, and the taps.
  static const std::regex call(R"(^winograd_conv<(\d),(\d),.*?weights\.(\w+).*?window\(dims\((\d)_c,(\d)_c\))");
  constexpr std::string_view kernel = "  winograd_conv<";
  const WeightsStruct layout(header);
  PackedWeights weights{layout.split(packed)};
  for (size_t at = 0; (at = header.find(kernel, at)) != std::string_view::npos; at += kernel.size()) {
    if (header[header.find_last_not_of(' ', at)] != '\n') continue; // A name in a comment.
    std::string statement(header.substr(at, header.find(';', at) - at));
    std::erase_if(statement, [](char c) { return c == ' ' || c == '\n'; });
    std::smatch match;
    if (!std::regex_search(statement, match, call)) continue;
    const auto along = [&](size_t axis) {
      const int64_t taps = std::stoll(match.str(4 + axis));
      return inverse(transform(std::stoll(match.str(1 + axis)) + taps - 1, taps));
    };
    const size_t member = layout.position(match.str(3));
    weights.filters[member] = recover_filters(weights.members[member], along(0), along(1));
  }
  return weights;
}

} // namespace ingot::translator
