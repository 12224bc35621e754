// Writes transposed integer convolutions as ordinary ones.
//
// With o + pad = q * stride + phase, output o takes input q - j through the tap that lies phase + j * stride into the
// window. So each phase is an ordinary convolution, and a copy weaves their results together.
#include <algorithm>

#include "ops/integer/integer_conv.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// A position within the strides of all axes.
using Phase = Ints;

/// Along one axis of the window for some phases.
WindowAxis axis_of_phases(const WindowAxis& axis, int64_t first_phase) {
  const int64_t dilation = axis.stride == 1 ? axis.dilation : 1;
  const int64_t reach = std::max<int64_t>((axis.reach() - first_phase + axis.stride - 1) / axis.stride, 1);
  const Dim skipped = floor_div(axis.pad, axis.stride);
  return {(reach - 1) / dilation + 1, 1, dilation, reach - 1 - skipped,
          ceil_div(axis.outputs + axis.pad, axis.stride) - skipped};
}

/// The tap of the transposed window behind one of the `ordinary` window, if there is one.
std::optional<int64_t> transposed_tap(const Window& transposed, const Window& ordinary, const Phase& phase,
                                      const Ints& position) {
  int64_t tap = 0;
  for (size_t i = 0; i < position.size(); ++i) {
    const WindowAxis& axis = transposed.axes[i];
    const int64_t back = (ordinary.axes[i].taps - 1 - position[i]) * ordinary.axes[i].dilation;
    const int64_t offset = phase[i] + back * axis.stride;
    if (offset % axis.dilation != 0 || offset >= axis.reach()) return std::nullopt;
    tap = tap * axis.taps + offset / axis.dilation;
  }
  return tap;
}

/// The channels of one phase after another. The first phase must be the lowest along each axis.
Value convolve_phases(Value x, std::span<const Phase> phases) {
  const IntegerConv& transposed = *x.from<IntegerConv>();
  IntegerConv layer = transposed;
  layer.window.transposed = false;
  Ints taps;
  for (size_t i = 0; i < layer.window.axes.size(); ++i) {
    layer.window.axes[i] = axis_of_phases(transposed.window.axes[i], phases[0][i]);
    taps.push_back(layer.window.axes[i].taps);
  }

  const IntegerFilters whole = filters_of(x);
  const int64_t channels = transposed.group_channels();
  IntegerFilters filters{
      Tensor(DType::i16, {std::ssize(phases) * whole.outputs(), layer.window.tap_count(), channels})};
  int64_t next = 0;
  for (const Phase& phase : phases) {
    for (int64_t output = 0; output < whole.outputs(); ++output) {
      filters.scales.push_back(whole.scales[output]);
      filters.biases.push_back(whole.biases[output]);
      Ints position(taps.size());
      do {
        if (const auto tap = transposed_tap(transposed.window, layer.window, phase, position))
          filters.weights.copy_elements(next, whole.weights, output * whole.depth() + *tap * channels, channels);
        next += channels;
      } while (advance(position, taps));
    }
  }
  return integer_conv(layer, filters, operands_besides_filters(x));
}

/// One layer reads the input once and fills its vectors better, but gives every phase as many taps as the first.
bool shares_one_layer(const IntegerConv& conv) {
  constexpr int64_t few_outputs = 8;
  const auto has_even_phases = [](const WindowAxis& axis) { return axis.reach() % axis.stride == 0; };
  return conv.groups == 1 && (conv.outputs() <= few_outputs || std::ranges::all_of(conv.window.axes, has_even_phases));
}

/// From [batch, space..., phases * channels] to the result of `window`.
Value weave(Value by_phase, const Window& window, int64_t channels) {
  const int64_t rank = window.rank();
  Shape apart(by_phase.shape().begin(), by_phase.shape().end() - 1);
  Shape woven{by_phase.dim(0)};
  Ints order{0};
  for (int64_t i = 0; i < rank; ++i) {
    apart.emplace_back(window.axes[i].stride);
    woven.push_back(by_phase.dim(i + 1) * window.axes[i].stride);
    order.insert(order.end(), {i + 1, rank + i + 1});
  }
  apart.emplace_back(channels);
  woven.emplace_back(channels);
  order.push_back(2 * rank + 1);
  Value result = reshape(transpose(reshape(by_phase, apart), order), woven);
  for (int64_t i = 0; i < rank; ++i) {
    const WindowAxis& axis = window.axes[i];
    result = slice(result, i + 1, axis.pad - floor_div(axis.pad, axis.stride) * axis.stride, axis.outputs);
  }
  return result;
}

Value as_ordinary_convs(Value x) {
  const auto* conv = x.from<IntegerConv>();
  if (conv == nullptr || !conv->window.transposed) return {};
  Ints strides;
  for (const WindowAxis& axis : conv->window.axes) strides.push_back(axis.stride);
  std::vector<Phase> phases;
  Phase phase(strides.size());
  do {
    phases.push_back(phase);
  } while (advance(phase, strides));

  if (shares_one_layer(*conv)) return weave(convolve_phases(x, phases), conv->window, conv->outputs());
  Values parts;
  for (const Phase& each : phases) parts.push_back(convolve_phases(x, {&each, 1}));
  return weave(concat(parts, -1), conv->window, conv->outputs());
}

} // namespace

bool split_transposed_convs(Graph& graph, const Options& /*options*/) {
  return rewrite(graph, value_rule(as_ordinary_convs));
}

} // namespace ingot::translator
