// Removes the channels of integer layers that make no difference: those that the next layer multiplies by zero, and
// those that are the same for all inputs. Pruning and weight decay leave many of both.
#include <algorithm>
#include <tuple>
#include <utility>

#include "ops/indexing/view.hpp"
#include "ops/integer/integer_conv.hpp"
#include "options.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// For each channel, its quantised value if that never changes.
using FixedValues = std::vector<std::optional<int64_t>>;

bool is_dense_layer(Value x) {
  const auto* layer = x.from<IntegerConv>();
  return layer != nullptr && layer->groups == 1 && layer->input_zero;
}

bool has_one_operand(Value x) {
  return (x.from<IntegerConv>() != nullptr ? operands_besides_filters(x) : x.node->inputs).size() == 1;
}

/// Whether each channel of `x` comes from the same channel of its only operand.
bool keeps_channels(Value x) {
  if (!has_one_operand(x) || x.operand(0).rank() == 0 || x.operand(0).dim(-1) != x.dim(-1)) return false;
  const auto* layer = x.from<IntegerConv>();
  return (layer != nullptr && layer->is_depthwise() && layer->dtype == DType::i8) || x.from<Lookup>() != nullptr ||
         x.from<IntegerPool>() != nullptr || x.from<Reshape>() != nullptr;
}

bool has_no_padding(Value x, const Window& window) {
  return window.rank() == 0 || window.stays_inside(x.operand(0).shape());
}

/// The quantised value of an output whose inputs, less their zero point, lie in [lowest, highest], if there is just
/// one.
std::optional<int64_t> only_result(const IntegerConv& layer, const IntegerFilters& filters, int64_t output,
                                   int64_t lowest, int64_t highest) {
  int64_t least = 0;
  int64_t most = 0;
  for (const int64_t weight : filters.filter(output)) {
    least += std::min(weight * lowest, weight * highest);
    most += std::max(weight * lowest, weight * highest);
  }
  const auto value = [&](int64_t sum) {
    return layer.result.quantize(static_cast<double>(sum) * filters.scales[output] + filters.biases[output]);
  };
  return value(least) == value(most) ? std::optional(value(least)) : std::nullopt;
}

FixedValues fixed_values(Value x) {
  FixedValues values = is_dense_layer(x) ? FixedValues(x.dim(-1).value()) : fixed_values(x.operand(0));
  const IntegerFilters filters = x.from<IntegerConv>() != nullptr ? filters_of(x) : IntegerFilters{};
  for (int64_t channel = 0; channel < std::ssize(values); ++channel) {
    std::optional<int64_t>& value = values[channel];
    if (const auto* layer = x.from<IntegerConv>()) {
      const int64_t zero = layer->input_zero.value_or(0);
      const int64_t first = lowest_integer(x.operand(0).dtype());
      int64_t lowest = value.value_or(first) - zero;
      int64_t highest = value.value_or(first + 255) - zero;
      if (!has_no_padding(x, layer->window)) std::tie(lowest, highest) = std::minmax({lowest, highest, int64_t{0}});
      value = only_result(*layer, filters, channel, lowest, highest);
    } else if (const auto* pool = x.from<IntegerPool>(); pool != nullptr && value) {
      if (!has_no_padding(x, pool->window)) {
        value.reset();
      } else if (const auto& mean = pool->averaging) {
        const int64_t taps = mean->divides ? 1 : pool->window.tap_count();
        value = mean->result.quantize(static_cast<double>((*value - mean->zero) * taps) * mean->scale);
      }
    } else if (const auto* lookup = x.from<Lookup>(); lookup != nullptr && value) {
      value = lookup->of(*value);
    }
  }
  return values;
}

Tensor select_along(const Tensor& tensor, int64_t axis, const Ints& kept) {
  Graph graph;
  return *gather(graph.add_constant(tensor), graph.add_constant(Tensor::of_integers(kept)), axis).constant();
}

/// Computes only the channels `kept` of `x`.
Value narrowed(Value x, const Ints& kept) {
  Values inputs = x.node->inputs;
  if (!is_dense_layer(x)) inputs[0] = narrowed(inputs[0], kept);
  Graph& graph = x.graph();
  graph.current_origins = x.node->origins;
  if (x.from<Reshape>() != nullptr) {
    Shape shape = x.shape();
    shape.back() = std::ssize(kept);
    return reshape(inputs[0], shape);
  }
  if (x.from<IntegerConv>() == nullptr) return graph.add(x.node->primitive, inputs)[0];
  const IntegerFilters all = filters_of(x);
  return integer_conv(*x.from<IntegerConv>(),
                      {select_along(all.weights, 0, kept), permute(all.scales, kept), permute(all.biases, kept)},
                      {inputs[0]});
}

/// Whether a dense layer's channels reach `x`, and nothing else.
bool has_private_channels(Value x) {
  for (; x.uses() == 1; x = x.operand(0)) {
    if (is_dense_layer(x)) return x.dtype() == DType::i8 && has_one_operand(x);
    if (!keeps_channels(x)) break;
  }
  return false;
}

Value without_dead_inputs(Value x) {
  if (!is_dense_layer(x) || !has_private_channels(x.operand(0))) return {};
  const IntegerConv& layer = *x.from<IntegerConv>();
  IntegerFilters filters = filters_of(x);
  const int64_t channels = layer.group_channels();
  const int64_t zero = layer.input_zero.value_or(0);
  const FixedValues fixed = fixed_values(x.operand(0));
  const std::span<const int16_t> weights = std::as_const(filters.weights).elements<int16_t>();

  std::vector<bool> needed(channels);
  for (int64_t i = 0; i < std::ssize(weights); ++i) needed[i % channels] = needed[i % channels] || weights[i] != 0;
  const bool folds_constants = layer.dtype != DType::i32 && has_no_padding(x, layer.window);
  for (int64_t channel = 0; channel < channels; ++channel) {
    if (fixed[channel] && (folds_constants || fixed[channel] == zero)) needed[channel] = false;
  }
  // The kernels work on four channels at a time.
  int64_t count = std::ranges::count(needed, true);
  for (int64_t channel = 0; channel < channels && (count == 0 || count % 4 != 0); ++channel) {
    count += needed[channel] ? 0 : 1;
    needed[channel] = true;
  }
  if (count == channels) return {};

  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    if (needed[i % channels]) continue;
    const int64_t product = weights[i] * (fixed[i % channels].value_or(zero) - zero);
    filters.biases[i / layer.depth()] += static_cast<double>(product) * filters.scales[i / layer.depth()];
  }
  Ints kept = axis_range(0, channels);
  std::erase_if(kept, [&](int64_t channel) { return !needed[channel]; });
  filters.weights = select_along(filters.weights, 2, kept);
  Values inputs = operands_besides_filters(x);
  inputs[0] = narrowed(inputs[0], kept);
  x.graph().current_origins = x.node->origins;
  return integer_conv(layer, filters, inputs);
}

} // namespace

bool drop_dead_channels(Graph& graph, const Options& options) {
  if (options.weights == WeightStorage::file) return false; // Other channels are dead after retraining.

  // The rewriter credits a replacement with the whole chain that it drops, but here each layer stays itself.
  Node* latest = nullptr;
  std::vector<Origin> its_origins;
  const auto restore_origins = [&] {
    if (latest != nullptr) std::exchange(latest, nullptr)->origins = its_origins;
  };
  const auto rule = [&](Value x) {
    restore_origins();
    const Value result = without_dead_inputs(x);
    latest = result.node;
    if (result) its_origins = x.node->origins;
    return result;
  };
  const bool changed = rewrite_repeatedly(graph, value_rule(rule));
  restore_origins();
  return changed;
}

} // namespace ingot::translator
