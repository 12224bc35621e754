// Quantised operands, the layouts of their weights, and the integer kernels' oracle in plain loops.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>
#include <vector>

#include "ingot/kernels/integer/layout.hpp"
#include "ingot/kernels/integer/requantize.hpp"
#include "window_support.hpp"

namespace test {

using Integers = std::vector<int32_t>;
/// Expected results, which hold every int32 and every float exactly.
using Reals = std::vector<double>;

inline Integers random_integers(Index count, int32_t lowest = -128, int32_t highest = 127) {
  std::mt19937& generator = seeded_generator();
  Integers values(count);
  for (int32_t& value : values) value = lowest + int32_t(generator() % uint32_t(highest - lowest + 1));
  return values;
}

template <class T> std::vector<T> stored_as(const Integers& values) { return {values.begin(), values.end()}; }

/// `backwards`, which also counts the tasks.
inline ingot::Executor counting_backwards(int& tasks) {
  return {[](void* total, int count, void (*task)(void*, int), void* argument) {
            *static_cast<int*>(total) += count;
            backwards.run(nullptr, count, task, argument);
          },
          &tasks};
}

// The integer kernels take windows with two axes, so a Layer's first is left empty.

inline Layer image_layer(Index batch, Axis y, Axis x) { return {batch, {{{}, y, x}}}; }
inline Layer matrix_layer(Index rows) { return image_layer(1, {}, {rows}); }

/// Every fourth layer has negative padding, which crops the input.
inline Layer random_image_layer(unsigned seed) {
  Layer layer = random_layer(3 * seed + seed % 2);
  if (seed % 8 < 2) {
    for (Axis* axis : {&layer.axes[1], &layer.axes[2]}) {
      axis->inputs += axis->before + 1;
      axis->before = -1;
    }
  }
  return layer;
}

inline auto image_window(const Layer& layer) {
  const auto along = [&](Index Axis::*field) { return ingot::dims(layer.axes[1].*field, layer.axes[2].*field); };
  return ingot::window(along(&Axis::taps), along(&Axis::stride), along(&Axis::dilation), along(&Axis::before));
}

enum class Storage { dense, gaps_between_pixels, planar };
inline constexpr Storage storages[]{Storage::dense, Storage::gaps_between_pixels, Storage::planar};

/// Holds [pixels, channels] values of int8's range. As uint8 they are 128 higher, and so must their zero point be.
template <class T> struct Input {
  static constexpr int32_t shift = std::is_signed_v<T> ? 0 : 128;
  Index batch, height, width, channels;
  Index pixel_stride, channel_stride, image_stride;
  std::vector<T> data;

  Input(const Layer& layer, Index channels, const Integers& values, Storage storage = Storage::dense)
      : batch(layer.batch), height(layer.axes[1].inputs), width(layer.axes[2].inputs), channels(channels),
        pixel_stride(storage == Storage::planar ? 1 : channels + (storage == Storage::dense ? 0 : 3)),
        channel_stride(storage == Storage::planar ? height * width : 1),
        image_stride(height * width * std::max(pixel_stride, channels)), data(batch * image_stride, T(127)) {
    const Index area = height * width;
    for (Index pixel = 0; pixel < batch * area; ++pixel) {
      T* first = &data[pixel / area * image_stride + pixel % area * pixel_stride];
      for (Index c = 0; c < channels; ++c) first[c * channel_stride] = T(values[pixel * channels + c] + shift);
    }
  }

  auto image() const {
    return ingot::view(data.data(), ingot::dims(batch, height, width, channels),
                       ingot::dims(image_stride, width * pixel_stride, pixel_stride, channel_stride));
  }
  auto matrix() const {
    return ingot::view(data.data(), ingot::dims(width, channels), ingot::dims(pixel_stride, channel_stride));
  }
};

/// Has one element after each pixel, which a kernel must leave alone.
template <class T> struct Output {
  static constexpr T gap = 99;
  Index batch, height, width, channels;
  std::vector<T> data;

  Output(const Layer& layer, Index channels)
      : batch(layer.batch), height(layer.outputs(1)), width(layer.outputs(2)), channels(channels),
        data(layer.output_pixels() * (channels + 1), gap) {}

  auto image() {
    const Index pixel = channels + 1;
    return ingot::view(data.data(), ingot::dims(batch, height, width, channels),
                       ingot::dims(height * width * pixel, width * pixel, pixel, ingot::Fixed<1>{}));
  }
  auto matrix() {
    return ingot::view(data.data(), ingot::dims(width, channels), ingot::dims(channels + 1, ingot::Fixed<1>{}));
  }

  /// The number of overwritten gaps, and of results further than the tolerance from [pixels, channels] expected ones.
  int mismatches(const Reals& expected, double tolerance = 0) const {
    REQUIRE(std::ssize(expected) == batch * height * width * channels);
    int count = 0;
    for (Index pixel = 0; pixel < batch * height * width; ++pixel) {
      const T* results = &data[pixel * (channels + 1)];
      for (Index c = 0; c < channels; ++c) {
        count += std::abs(double(results[c]) - expected[pixel * channels + c]) <= tolerance ? 0 : 1;
      }
      count += results[channels] == gap ? 0 : 1;
    }
    return count;
  }
};

enum class Ties { to_even, up };

/// The documented rounding of Addition::of.
inline constexpr Ties addition_ties = ingot::simd::lanes > 1 ? Ties::to_even : Ties::up;

inline double saturated(double value, ingot::OutputQuantization to) {
  return std::clamp<double>(value + to.zero, to.lowest, to.highest);
}

inline Reals quantized(Reals values, ingot::OutputQuantization to, Ties ties) {
  for (double& value : values) value = saturated(ties == Ties::up ? std::floor(value + 0.5) : std::rint(value), to);
  return values;
}

/// The other operand of a residual addition. Its factors are exact in binary, so that ties occur and are predictable.
struct ResidualCase {
  static constexpr ingot::Summand left{0.75F, 5}, right{0.375F, -20};
  static constexpr ingot::OutputQuantization sum{-7, -100, 120};
  static constexpr ingot::Addition addition{left, right, sum};
  Index channels, row_stride;
  std::vector<int8_t> others;

  ResidualCase(Index rows, Index channels, Index row_stride)
      : channels(channels), row_stride(row_stride),
        others(stored_as<int8_t>(random_integers((rows - 1) * row_stride + channels))) {}

  ingot::Residual after(ingot::OutputQuantization quantization) const {
    return {quantization, addition, others.data(), row_stride};
  }

  Reals added_to(Reals values, Ties ties) const {
    for (Index i = 0; i < std::ssize(values); ++i) {
      const double other = others[i / channels * row_stride + i % channels];
      values[i] = (values[i] - left.zero) * left.factor + (other - right.zero) * right.factor;
    }
    return quantized(values, sum, ties);
  }
};

enum class WeightZeros { none, shared, per_filter };

/// The operands of a convolution, drawn from all of int8's range.
struct QuantizedConv {
  Layer layer;
  Index groups;
  Index channels, outputs; ///< Of one group.
  WeightZeros zero_points;
  Integers input; ///< [pixels, groups * channels]
  int32_t input_zero = random_integers(1)[0];
  Integers weights; ///< [filters, taps, channels]
  Integers weight_zeros;

  QuantizedConv(const Layer& layer, Index groups, Index channels, Index outputs, WeightZeros zero_points)
      : layer(layer), groups(groups), channels(channels), outputs(outputs), zero_points(zero_points),
        input(random_integers(layer.input_pixels() * groups * channels)), weights(random_integers(filters() * depth())),
        weight_zeros(random_integers(filters(), -127, 127)) {
    if (zero_points != WeightZeros::per_filter) {
      weight_zeros = Integers(filters(), zero_points == WeightZeros::shared ? weight_zeros[0] : 0);
    }
  }

  Index filters() const { return groups * outputs; }
  Index depth() const { return layer.taps() * channels; }
  int32_t weight(Index filter, Index k) const { return weights[filter * depth() + k] - weight_zeros[filter]; }

  template <class T> Input<T> input_as(Storage storage = Storage::dense) const {
    return {layer, groups * channels, input, storage};
  }

  /// Sets each operand and zero point to an end of its range, as the four bits of `corner` say.
  void fill_with_extremes(unsigned corner) {
    const auto end = [&](unsigned bit) { return (corner >> bit & 1U) != 0 ? 127 : -128; };
    input.assign(input.size(), end(0));
    input_zero = end(1);
    weights.assign(weights.size(), end(2));
    if (zero_points != WeightZeros::none) weight_zeros.assign(weight_zeros.size(), std::max(end(3), -127));
  }

  /// A power of two that brings most sums of random operands into int8's range, and leaves some to saturate.
  double typical_scale() const { return 1.0 / double(std::bit_ceil(size_t(200 + 30 * depth()))); }

  /// [pixels, filters] sums of (input - its zero) * (weight - its zero).
  Reals sums() const {
    Reals result(layer.output_pixels() * filters());
    for (const Layer::Link& link : layer.links()) {
      for (Index filter = 0; filter < filters(); ++filter) {
        const int32_t* x = &input[(link.input * groups + filter / outputs) * channels];
        const int32_t* w = &weights[filter * depth() + link.tap * channels];
        const int32_t weight_zero = weight_zeros[filter];
        int32_t sum = 0;
        for (Index c = 0; c < channels; ++c) sum += (x[c] - input_zero) * (w[c] - weight_zero);
        result[link.output * filters() + filter] += sum;
      }
    }
    return result;
  }

  Integers weight_sums() const {
    Integers result(filters());
    for (Index i = 0; i < filters() * depth(); ++i) result[i / depth()] += weight(i / depth(), i % depth());
    return result;
  }
};

// The layouts of weights, from their descriptions in the kernels' headers. Each has no byte to spare, so that the
// address sanitizer sees a read beyond what is documented.

/// One filter of [rows, width, channels] weights as its runs, each filled up to a multiple of four.
inline Integers in_runs(const QuantizedConv& conv, const int32_t* filter, ingot::Runs runs) {
  const Index width = conv.layer.axes[2].taps;
  const Index planes = runs == ingot::Runs::planes ? conv.channels : 1;
  const Index span = runs == ingot::Runs::taps ? conv.channels : width * conv.channels;
  Integers result;
  for (Index plane = 0; plane < planes; ++plane) {
    for (Index first = 0; first < conv.depth(); first += span) {
      for (Index k = plane; k < span; k += planes) result.push_back(filter[first + k]);
      while (result.size() % 4 != 0) result.push_back(0);
    }
  }
  return result;
}

/// [groups, panels, quads of all runs, 16, 4]
inline std::vector<int8_t> panel_weights(const QuantizedConv& conv, ingot::Runs runs) {
  const Integers ones(conv.depth(), 1);
  const Index columns = conv.outputs + (conv.zero_points == WeightZeros::none ? 0 : 1);
  const Index panels = (columns + 15) / 16;
  const Index length = std::ssize(in_runs(conv, ones.data(), runs));
  std::vector<int8_t> packed(conv.groups * panels * length * 16);
  for (Index group = 0; group < conv.groups; ++group) {
    for (Index n = 0; n < columns; ++n) {
      const Index filter = group * conv.outputs + n;
      const Integers all = in_runs(conv, n < conv.outputs ? &conv.weights[filter * conv.depth()] : ones.data(), runs);
      int8_t* panel = &packed[(group * panels + n / 16) * length * 16];
      for (Index k = 0; k < length; ++k) panel[(k / 4 * 16 + n % 16) * 4 + k % 4] = int8_t(all[k]);
    }
  }
  return packed;
}

/// [taps, channels rounded up to 16], without their zero points.
inline std::vector<int16_t> depthwise_weights(const QuantizedConv& conv) {
  const Index columns = (conv.groups + 15) / 16 * 16;
  std::vector<int16_t> packed(conv.depth() * columns);
  for (Index tap = 0; tap < conv.depth(); ++tap) {
    for (Index c = 0; c < conv.groups; ++c) packed[tap * columns + c] = int16_t(conv.weight(c, tap));
  }
  return packed;
}

/// Filters of `depth` weights, then zeros so that the last can be read in whole grains.
inline std::vector<int8_t> micro_weights(Integers weights, Index depth) {
  while (depth++ % ingot::detail::micro_grain != 0) weights.push_back(0);
  return stored_as<int8_t>(weights);
}

/// [taps, channels]
inline std::vector<int8_t> micro_depthwise_weights(const QuantizedConv& conv) {
  std::vector<int8_t> packed(conv.weights.size());
  for (Index tap = 0; tap < conv.depth(); ++tap) {
    for (Index c = 0; c < conv.groups; ++c)
      packed[tap * conv.groups + c] = int8_t(conv.weights[c * conv.depth() + tap]);
  }
  return packed;
}

/// [rows, columns] as [panels, rows, 16].
template <class T, class Values> std::vector<T> in_panels(const Values& matrix, Index rows, Index columns) {
  std::vector<T> packed((columns + 15) / 16 * rows * 16);
  for (Index k = 0; k < rows; ++k) {
    for (Index n = 0; n < columns; ++n) packed[(n / 16 * rows + k) * 16 + n % 16] = T(matrix[k * columns + n]);
  }
  return packed;
}

} // namespace test
