#include "emit/integer_filters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ingot::translator {
namespace {

using detail::round_up;

int64_t weight_sum(const IntegerConv& conv, int64_t output) {
  return std::accumulate(conv.filter(output).begin(), conv.filter(output).end(), int64_t{0});
}

bool is_all_zero(std::span<const int16_t> filter) { return std::ranges::count(filter, 0) == std::ssize(filter); }

/// With room to load a whole vector at any entry.
std::string channel_table(Layer& layer, std::vector<double> entries, DType dtype) {
  entries.resize(entries.size() + panel_width - 1);
  return layer.constant(Tensor::of_reals(entries, dtype));
}

std::string channel_tables(Layer& layer, const IntegerConv& conv, const std::vector<double>& zeros = {}) {
  std::vector<double> sums(conv.outputs());
  for (int64_t output = 0; output < conv.outputs(); ++output)
    sums[output] = static_cast<double>(weight_sum(conv, output));
  std::vector<std::string> tables{channel_table(layer, sums, DType::i32), channel_table(layer, conv.scales, DType::f32),
                                  channel_table(layer, conv.biases, DType::f32)};
  if (!zeros.empty()) tables.push_back(channel_table(layer, zeros, DType::i32));
  return "{" + join(tables) + "}";
}

/// What must be added to each filter to make its weights fit int8. Empty if they all do.
std::vector<double> weight_zeros(const IntegerConv& conv) {
  std::vector<double> zeros;
  for (int64_t output = 0; output < conv.outputs(); ++output) {
    const auto [lowest, highest] = std::ranges::minmax(conv.filter(output));
    zeros.push_back(std::clamp(0, -128 - lowest, 127 - highest));
  }
  if (std::ranges::count(zeros, 0) == std::ssize(zeros)) zeros.clear();
  return zeros;
}

/// For each position in a packed filter, that of its weight in the plain one, or -1 for padding.
Ints packing_order(const IntegerConv& conv, Runs runs) {
  const int64_t channels = conv.group_channels();
  const int64_t width = conv.window.rank() > 0 ? conv.window.axes.back().taps : 1;
  Ints order;
  const auto add_run = [&](int64_t first, int64_t count, int64_t step) {
    for (int64_t i = 0; i < round_up(count, 4); ++i) order.push_back(i < count ? first + i * step : -1);
  };
  const int64_t run = runs == Runs::taps ? channels : width * channels;
  for (int64_t plane = 0; plane < (runs == Runs::planes ? channels : 1); ++plane) {
    for (int64_t first = 0; first < conv.depth(); first += run) {
      add_run(first + plane, runs == Runs::planes ? width : run, runs == Runs::planes ? channels : 1);
    }
  }
  return order;
}

/// [taps, columns], with zeros past the last channel.
Tensor by_tap(const IntegerConv& conv, DType dtype, int64_t columns, int offset = 0) {
  Tensor weights(dtype, {conv.depth(), columns});
  for (int64_t channel = 0; channel < conv.outputs(); ++channel) {
    for (int64_t tap = 0; tap < conv.depth(); ++tap)
      weights.set_integer(tap * columns + channel, conv.filter(channel)[tap] - offset);
  }
  return weights;
}

/// What must be taken off all weights to make them fit int8.
int common_offset(const IntegerConv& conv) {
  const auto [lowest, highest] = std::ranges::minmax(conv.weights.elements<int16_t>());
  return std::clamp(0, highest - 127, lowest + 128);
}

std::string with_offset(Layer& layer, const char* type, const std::string& members, int offset, int64_t count) {
  if (offset == 0) return text("{}{{{}}}", type, members);
  Ints offsets(count, offset);
  offsets.resize(round_up(count, detail::micro_grain));
  return text("WithOffset<{}>{{{{{}}}, {}}}", type, members, layer.constant(Tensor::of_integers(offsets, DType::i8)));
}

struct FixedPoint {
  Tensor biases;
  Tensor multipliers;
};

/// `zero` is what the inputs still have in them when they are multiplied.
FixedPoint fixed_point(const IntegerConv& conv, int64_t zero) {
  FixedPoint result{Tensor(DType::i32, {conv.outputs()}), Tensor(DType::i32, {conv.outputs()})};
  for (int64_t output = 0; output < conv.outputs(); ++output) {
    double scale = conv.scales[output];
    double bias = conv.biases[output];
    if (is_all_zero(conv.filter(output))) {
      // Its result is the bias, and its scale may be anything.
      bias = conv.codes.of(bias) - conv.codes.zero;
      if (scale < 0x1p-16 || scale > 0.25) scale = 0.25;
    }
    result.biases.set_integer(output, std::llround(bias / scale) - zero * weight_sum(conv, output));
    result.multipliers.set_integer(output, std::llround(scale * 0x1p32));
  }
  return result;
}

} // namespace

std::string panel_filters(Layer& layer, const IntegerConv& conv, Runs runs) {
  const std::vector<double> zeros = weight_zeros(conv);
  const Ints order = packing_order(conv, runs);
  const int64_t outputs = conv.outputs() / conv.groups;
  const int64_t columns = outputs + (zeros.empty() ? 0 : 1);
  const int64_t panels = detail::ceil_div(columns, panel_width);
  const int64_t quads = std::ssize(order) / 4;

  Tensor packed(DType::i8, {conv.groups, panels, quads, panel_width, 4});
  for (int64_t group = 0; group < conv.groups; ++group) {
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t output = group * outputs + column;
      const bool is_ones = column == outputs;
      const int16_t* filter = is_ones ? nullptr : conv.filter(output).data();
      const int zero = is_ones || zeros.empty() ? 0 : static_cast<int>(zeros[output]);
      int8_t* first = packed.elements<int8_t>().data() +
                      ((group * panels + column / panel_width) * quads * panel_width + column % panel_width) * 4;
      for (int64_t k = 0; k < std::ssize(order); ++k) {
        if (order[k] >= 0)
          first[k / 4 * panel_width * 4 + k % 4] = static_cast<int8_t>(is_ones ? 1 : filter[order[k]] + zero);
      }
    }
  }
  const char* const runs_names[] = {"taps", "rows", "planes"};
  const char* const runs_name = runs_names[static_cast<size_t>(runs)];
  const std::string weights = layer.constant(packed, runs_name);
  return text("PanelFilters{{{}, {}, Runs::{}, {}}}", weights, channel_tables(layer, conv, zeros), runs_name,
              conv.groups);
}

std::string depthwise_filters(Layer& layer, const IntegerConv& conv) {
  const std::string weights = layer.constant(by_tap(conv, DType::i16, round_up(conv.outputs(), panel_width)));
  return text("DepthwiseFilters{{{}, {}}}", weights, channel_tables(layer, conv));
}

std::string micro_filters(Layer& layer, const IntegerConv& conv) {
  const int offset = common_offset(conv);
  Tensor weights(DType::i8, {conv.weights.count() + round_up(conv.depth(), detail::micro_grain) - conv.depth()});
  std::ranges::transform(conv.weights.elements<int16_t>(), weights.elements<int8_t>().begin(),
                         [&](int16_t weight) { return static_cast<int8_t>(weight - offset); });
  const auto [biases, multipliers] = fixed_point(conv, conv.input_zero.value_or(0));
  const bool shared = multipliers.is_uniform();
  const std::string members = join({layer.constant(weights), layer.constant(biases),
                                    layer.constant(shared ? multipliers.strided_copy({1}, {1}) : multipliers),
                                    shared ? "0" : "1", std::to_string(conv.groups)});
  return with_offset(layer, "MicroFilters", members, offset, conv.depth());
}

std::string micro_depthwise_filters(Layer& layer, const IntegerConv& conv) {
  const int offset = common_offset(conv);
  const auto [biases, multipliers] = fixed_point(conv, 0);
  const std::string members = join({layer.constant(by_tap(conv, DType::i8, conv.outputs(), offset)),
                                    layer.constant(biases), layer.constant(multipliers)});
  return with_offset(layer, "MicroDepthwiseFilters", members, offset, conv.outputs());
}

} // namespace ingot::translator
