#include "weights/layouts/integer_filters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "weights/layouts/panels.hpp"

namespace ingot::translator {
namespace {

using detail::round_up;
using Tables = std::vector<Tensor>;

int64_t weight_sum(std::span<const int16_t> filter) {
  return std::accumulate(filter.begin(), filter.end(), int64_t{0});
}

bool is_all_zero(std::span<const int16_t> filter) { return std::ranges::count(filter, 0) == std::ssize(filter); }

/// `weight_at` takes an output and a position in its filter.
IntegerFilters filters_from(const IntegerConv& conv, const std::function<int64_t(int64_t, int64_t)>& weight_at) {
  IntegerFilters filters{.weights = Tensor(DType::i16, conv.filter_sizes)};
  for (int64_t i = 0; i < filters.weights.count(); ++i)
    filters.weights.elements<int16_t>()[i] = static_cast<int16_t>(weight_at(i / conv.depth(), i % conv.depth()));
  return filters;
}

/// [taps, columns], with zeros past the last channel.
Tensor by_tap(const IntegerFilters& filters, DType dtype, int64_t columns, int offset = 0) {
  Tensor weights(dtype, {filters.depth(), columns});
  for (int64_t channel = 0; channel < filters.outputs(); ++channel) {
    for (int64_t tap = 0; tap < filters.depth(); ++tap)
      weights.set_integer(tap * columns + channel, filters.filter(channel)[tap] - offset);
  }
  return weights;
}

// For vector units

/// With room to load a whole vector at any entry.
Tensor channel_table(std::vector<double> entries, DType dtype) {
  entries.resize(entries.size() + panel_width - 1);
  return Tensor::of_reals(entries, dtype);
}

Tables with_channel_tables(Tensor weights, const IntegerFilters& filters) {
  std::vector<double> sums(filters.outputs());
  for (int64_t output = 0; output < filters.outputs(); ++output)
    sums[output] = static_cast<double>(weight_sum(filters.filter(output)));
  return {std::move(weights), channel_table(sums, DType::i32), channel_table(filters.scales, DType::f32),
          channel_table(filters.biases, DType::f32)};
}

IntegerFilters with_scales_and_biases(IntegerFilters filters, std::span<const Tensor> tables) {
  for (int64_t output = 0; output < filters.outputs(); ++output) {
    filters.scales.push_back(tables[2].real(output));
    filters.biases.push_back(tables[3].real(output));
  }
  return filters;
}

/// What must be added to each filter to make its weights fit int8. Empty if they all do.
std::vector<double> weight_zeros(const IntegerFilters& filters) {
  std::vector<double> zeros;
  for (int64_t output = 0; output < filters.outputs(); ++output) {
    const auto [lowest, highest] = std::ranges::minmax(filters.filter(output));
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

/// In [groups, panels, quads, 16, 4], where position `k` of a column lies.
int64_t quad_index(const Ints& sizes, int64_t group, int64_t column, int64_t k) {
  return (((group * sizes[1] + column / panel_width) * sizes[2] + k / 4) * panel_width + column % panel_width) * 4 +
         k % 4;
}

/// Where filters have zero points, a column of ones after each group's last sums the inputs.
Tables pack_quads(const IntegerConv& conv, const IntegerFilters& filters, Runs runs) {
  const std::vector<double> zeros = weight_zeros(filters);
  const Ints order = packing_order(conv, runs);
  const int64_t outputs = conv.outputs() / conv.groups;
  const Panels panels{outputs + (zeros.empty() ? 0 : 1)};

  Tensor packed(DType::i8, {conv.groups, panels.count(), std::ssize(order) / 4, panel_width, 4});
  for (int64_t group = 0; group < conv.groups; ++group) {
    for (int64_t column = 0; column < panels.columns; ++column) {
      const int64_t output = group * outputs + column;
      const bool is_ones = column == outputs;
      const int16_t* filter = is_ones ? nullptr : filters.filter(output).data();
      const int zero = is_ones || zeros.empty() ? 0 : static_cast<int>(zeros[output]);
      for (int64_t k = 0; k < std::ssize(order); ++k) {
        if (order[k] < 0) continue;
        packed.elements<int8_t>()[quad_index(packed.sizes(), group, column, k)] =
            static_cast<int8_t>(is_ones ? 1 : filter[order[k]] + zero);
      }
    }
  }
  Tables tables = with_channel_tables(std::move(packed), filters);
  if (!zeros.empty()) tables.push_back(channel_table(zeros, DType::i32));
  return tables;
}

IntegerFilters unpack_quads(const IntegerConv& conv, std::span<const Tensor> tables, Runs runs) {
  const Ints order = packing_order(conv, runs);
  Ints positions(conv.depth());
  for (int64_t k = 0; k < std::ssize(order); ++k) {
    if (order[k] >= 0) positions[order[k]] = k;
  }
  const int64_t outputs = conv.outputs() / conv.groups;
  const auto weight_at = [&](int64_t output, int64_t k) {
    const int64_t zero = tables.size() > 4 ? tables[4].integer(output) : 0;
    return tables[0].integer(quad_index(tables[0].sizes(), output / outputs, output % outputs, positions[k])) - zero;
  };
  return with_scales_and_biases(filters_from(conv, weight_at), tables);
}

IntegerFilters unpack_depthwise(const IntegerConv& conv, std::span<const Tensor> tables) {
  const int64_t columns = tables[0].sizes()[1];
  const auto weight_at = [&](int64_t channel, int64_t tap) { return tables[0].integer(tap * columns + channel); };
  return with_scales_and_biases(filters_from(conv, weight_at), tables);
}

// For microcontrollers

/// What the inputs still have in them when they are multiplied. The depthwise kernel takes it off first.
int64_t zero_left_in(const IntegerConv& conv) { return conv.is_depthwise() ? 0 : conv.input_zero.value(); }

/// [outputs, depth], and then enough to read the last filter in whole pieces.
Tensor by_output(const IntegerFilters& filters, int offset) {
  Tensor weights(DType::i8,
                 {filters.weights.count() + round_up(filters.depth(), detail::micro_grain) - filters.depth()});
  std::ranges::transform(filters.weights.elements<int16_t>(), weights.elements<int8_t>().begin(),
                         [&](int16_t weight) { return static_cast<int8_t>(weight - offset); });
  return weights;
}

Tables pack_micro(const IntegerConv& conv, const IntegerFilters& filters) {
  Tensor biases(DType::i32, {conv.outputs()});
  Tensor multipliers(DType::i32, {conv.outputs()});
  for (int64_t output = 0; output < conv.outputs(); ++output) {
    double scale = filters.scales[output];
    double bias = filters.biases[output];
    if (is_all_zero(filters.filter(output))) {
      // Its result is the bias, and its scale may be anything.
      bias = conv.result.quantize(bias) - conv.result.zero;
      if (scale < 0x1p-16 || scale > 0.25) scale = 0.25;
    }
    biases.set_integer(output, std::llround(bias / scale) - zero_left_in(conv) * weight_sum(filters.filter(output)));
    multipliers.set_integer(output, std::llround(scale * detail::multiplier_unit));
  }

  const auto [lowest, highest] = std::ranges::minmax(filters.weights.elements<int16_t>());
  const int offset = std::clamp(0, highest - 127, lowest + 128);
  const bool is_depthwise = conv.is_depthwise();
  Tables tables{is_depthwise ? by_tap(filters, DType::i8, conv.outputs(), offset) : by_output(filters, offset), biases,
                !is_depthwise && multipliers.is_uniform() ? multipliers.strided_copy({1}, {1}) : multipliers};
  if (offset != 0) {
    Ints offsets(is_depthwise ? conv.outputs() : conv.depth(), offset);
    offsets.resize(round_up(std::ssize(offsets), detail::micro_grain));
    tables.push_back(Tensor::of_integers(offsets, DType::i8));
  }
  return tables;
}

IntegerFilters unpack_micro(const IntegerConv& conv, std::span<const Tensor> tables) {
  const int64_t offset = tables.size() > 3 ? tables[3].integer(0) : 0;
  IntegerFilters filters = filters_from(conv, [&](int64_t output, int64_t k) {
    return tables[0].integer(conv.is_depthwise() ? k * conv.outputs() + output : output * conv.depth() + k) + offset;
  });
  for (int64_t output = 0; output < conv.outputs(); ++output) {
    const double scale = tables[2].real(output % tables[2].count()) / detail::multiplier_unit;
    const int64_t bias = tables[1].integer(output) + zero_left_in(conv) * weight_sum(filters.filter(output));
    filters.scales.push_back(scale);
    filters.biases.push_back(static_cast<double>(bias) * scale);
  }
  return filters;
}

} // namespace

std::string_view to_string(Runs runs) { return std::array{"taps", "rows", "planes"}[static_cast<size_t>(runs)]; }

std::string IntegerLayout::name() const {
  if (kind == Kind::panels) return text("panels of {}", to_string(runs));
  return kind == Kind::depthwise ? "by tap" : kind == Kind::micro ? "micro" : "micro by tap";
}

std::vector<Tensor> IntegerLayout::pack(const IntegerConv& conv, const IntegerFilters& filters) const {
  if (is_micro()) return pack_micro(conv, filters);
  if (kind == Kind::panels) return pack_quads(conv, filters, runs);
  return with_channel_tables(by_tap(filters, DType::i16, round_up(conv.outputs(), panel_width)), filters);
}

IntegerFilters IntegerLayout::unpack(const IntegerConv& conv, std::span<const Tensor> tables) const {
  if (is_micro()) return unpack_micro(conv, tables);
  return kind == Kind::panels ? unpack_quads(conv, tables, runs) : unpack_depthwise(conv, tables);
}

bool fits_micro_layouts(const IntegerFilters& filters) {
  const auto [least, most] = std::ranges::minmax(filters.weights.elements<int16_t>());
  if (most - least > 255 || most > 254) return false;
  for (int64_t output = 0; output < filters.outputs(); ++output) {
    if (is_all_zero(filters.filter(output))) continue;
    const double scale = std::abs(filters.scales[output]);
    const double largest_sum =
        std::abs(filters.biases[output]) / scale + 255.0 * 255 * static_cast<double>(filters.depth());
    if (scale < 0x1p-24 || scale > 0.499 || largest_sum >= 0x1p31) return false;
  }
  return true;
}

} // namespace ingot::translator
