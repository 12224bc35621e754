#include "ops/vision/sample.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/builder.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

struct Tap {
  int64_t pixel;
  double weight;
};
using Taps = std::vector<Tap>;

/// Extends the taps of the earlier axes by one more axis.
Taps extended(const Taps& earlier, const Taps& along, int64_t extent) {
  Taps taps;
  for (const Tap& a : earlier) {
    for (const Tap& b : along) taps.push_back({a.pixel * extent + b.pixel, a.weight * b.weight});
  }
  return taps;
}

double weight_at(Interpolation interpolation, double distance) {
  constexpr double a = -0.75;
  if (interpolation != Interpolation::cubic) return interpolation == Interpolation::linear ? 1 - distance : 1;
  if (distance <= 1) return (a + 2) * std::pow(distance, 3) - (a + 3) * distance * distance + 1;
  return a * (std::pow(distance, 3) - 5 * distance * distance + 8 * distance - 4);
}

Taps taps_at(double coordinate, int64_t extent, Interpolation interpolation, Padding padding) {
  constexpr double distant = 0x1p29;
  coordinate = std::isnan(coordinate) ? -distant : std::clamp(coordinate, -distant, distant);
  const auto count = static_cast<int64_t>(interpolation);
  const auto first = static_cast<int64_t>(count == 1 ? std::nearbyint(coordinate) : std::floor(coordinate)) - count / 4;
  Taps taps;
  for (int64_t position = first; position < first + count; ++position) {
    const int64_t pixel = padded_source(padding, position, extent);
    if (pixel >= 0)
      taps.push_back({pixel, weight_at(interpolation, std::abs(static_cast<double>(position) - coordinate))});
  }
  return taps;
}

void evaluate_sample(Evaluation& e, Interpolation interpolation, Padding padding) {
  const Tensor& images = e.inputs[0];
  const Tensor& points = e.inputs[1];
  const int64_t axes = images.rank() - 2;
  const int64_t channels = images.sizes().back();
  for (int64_t point = 0; point < points.count() / axes; ++point) {
    Taps taps{{point / points.sizes()[1], 1}};
    for (int64_t axis = 1; axis <= axes; ++axis) {
      const int64_t extent = images.sizes()[axis];
      taps = extended(taps, taps_at(points.real(point * axes + axes - axis), extent, interpolation, padding), extent);
    }
    for (int64_t c = 0; c < channels; ++c) {
      double sum = 0;
      for (const Tap& tap : taps) sum += tap.weight * images.real(tap.pixel * channels + c);
      e.outputs[0].set_real(point * channels + c, sum);
    }
  }
}

/// What one cell reads along one axis. Cell borders are rounded in T, as they decide which pixels those are.
template <class T> Taps cell_taps(const RegionGrid& grid, T low, T high, int64_t cells, int64_t cell, int64_t extent) {
  Taps taps;
  if (grid.pooling == RegionPooling::max_of_pixels) {
    const T size = std::max<T>(std::round(high) - std::round(low) + 1, 1) / T(cells);
    const int64_t first = std::llround(low) + std::llround(std::floor(T(cell) * size));
    const int64_t last = std::llround(low) + std::llround(std::ceil(T(cell + 1) * size));
    for (int64_t i = std::max<int64_t>(first, 0); i < std::min(last, extent); ++i) taps.push_back({i, 1});
    return taps;
  }
  const T size = (high - low) / T(cells);
  const int64_t count = grid.samples > 0 ? grid.samples : std::llround(std::ceil(size));
  const double share = grid.pooling == RegionPooling::mean_of_samples ? 1 / static_cast<double>(count) : 1;
  for (int64_t i = 0; i < count; ++i) {
    const T at = low + T(cell) * size + (T(i) + T(0.5)) * size / T(count);
    if (at < -1 || at > T(extent)) {
      if (taps.empty() || taps.back().weight != 0) taps.push_back({0, 0});
      continue;
    }
    for (const Tap& tap : taps_at(std::clamp<T>(at, 0, T(extent - 1)), extent, Interpolation::linear, Padding::edge)) {
      taps.push_back({tap.pixel, tap.weight * share});
    }
  }
  return taps;
}

template <class T> void evaluate_regions(Evaluation& e, const RegionGrid& grid) {
  const Tensor& images = e.inputs[0];
  const Ints& sizes = images.sizes();
  for (int64_t n = 0, written = 0; n < e.inputs[2].count(); ++n) {
    const int64_t image = e.inputs[2].integer(n);
    const std::span<const T> box = std::as_const(e.inputs[1]).elements<T>().subspan(4 * n, 4);
    if (image < 0 || image >= sizes[0]) fail(Status::index_out_of_range, "box {} lies in no image", n);
    if (!std::all_of(box.begin(), box.end(), [](T x) { return std::abs(x) <= 0x1p24; })) {
      fail(Status::invalid_value, "box {} lies too far out", n);
    }
    for (int64_t cell = 0; cell < grid.rows * grid.columns; ++cell) {
      const Taps down = cell_taps(grid, box[1], box[3], grid.rows, cell / grid.columns, sizes[1]);
      const Taps across = cell_taps(grid, box[0], box[2], grid.columns, cell % grid.columns, sizes[2]);
      const Taps taps = extended(extended({{image, 1}}, down, sizes[1]), across, sizes[2]);
      const bool adds = grid.pooling == RegionPooling::mean_of_samples;
      for (int64_t c = 0; c < sizes[3]; ++c) {
        double result = adds || taps.empty() ? 0 : -HUGE_VAL;
        for (const Tap& tap : taps) {
          const double term = tap.weight * images.real(tap.pixel * sizes[3] + c);
          result = adds ? result + term : std::max(result, term);
        }
        e.outputs[0].set_real(written++, result);
      }
    }
  }
}

void require_images(Value images) {
  if (images.dtype() != DType::f32 && images.dtype() != DType::f64) {
    fail("it cannot interpolate {}", to_string(images.dtype()));
  }
  for (int64_t axis = 1; axis < images.rank() - 1; ++axis) {
    require_at_least(images.graph(), images.dim(axis), 1, "it cannot sample an empty image");
  }
}

} // namespace

Value sample(Value images, Value points, Interpolation interpolation, Padding padding) {
  require_images(images);
  const int64_t axes = images.rank() - 2;
  const int64_t taps = int64_t{1} << (axes * (static_cast<int64_t>(interpolation) / 2));
  constexpr int64_t most_taps = 256;
  if (axes < 1 || taps > most_taps) fail("it cannot interpolate in {} dimensions", axes);
  points = conform(cast(points, images.dtype()), {images.dim(0), points.dim(1), axes});
  const Shape shape{images.dim(0), points.dim(1), images.dim(-1)};
  const char* how = taps == 1 ? "nearest" : interpolation == Interpolation::linear ? "linear" : "cubic";
  return add_operation({.name = "sample",
                        .results = {{images.dtype(), shape}},
                        .evaluator = [=](Evaluation& e) { evaluate_sample(e, interpolation, padding); },
                        .attributes = {{"interpolation", how}, {"padding", to_string(padding)}},
                        .work = element_count(shape) * taps,
                        .reads = Operation::Access::unit_inner_stride,
                        .writes = Operation::Access::unit_inner_stride},
                       {images, points})[0];
}

Value pool_regions(Value images, Value boxes, Value owners, const RegionGrid& grid) {
  if (images.rank() != 4) fail(Status::shape_mismatch, "its images have {} axes, and need 4", images.rank());
  if (grid.rows < 1 || grid.columns < 1 || grid.samples < 0) fail("its grid of cells or samples is empty");
  require_images(images);
  require_indices(owners);
  const auto evaluate_as_typed = images.dtype() == DType::f32 ? evaluate_regions<float> : evaluate_regions<double>;
  Operation pooling{.name = "max_pool_regions",
                    .results = {{images.dtype(), {boxes.dim(0), grid.rows, grid.columns, images.dim(3)}}},
                    .evaluator = [=](Evaluation& e) { evaluate_as_typed(e, grid); }};
  if (grid.pooling != RegionPooling::max_of_pixels) {
    pooling.name = "align_regions";
    pooling.attributes = {{"merge", grid.pooling == RegionPooling::mean_of_samples ? "add" : "max"},
                          {"samples", grid.samples}};
  }
  return add_operation(std::move(pooling), {images, conform(cast(boxes, images.dtype()), {boxes.dim(0), 4}),
                                            conform(owners, {boxes.dim(0)})})[0];
}

} // namespace ingot::translator
