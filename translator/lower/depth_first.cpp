// Joins a pointwise convolution to the depthwise one that reads it, so that the wide tensor between them stays in
// cache.
#include <algorithm>

#include "lower/layers/expand_depthwise.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// A smaller tensor stays in the first cache anyway.
constexpr int64_t least_bytes = 24'000;
/// What a ring and the weights of its channels may take of the first cache.
constexpr int64_t first_cache_floats = 8'000;

bool slides(const Window& plane) {
  if (plane.transposed || plane.rank() != 2) return false;
  const WindowAxis& across = plane.axes[1];
  return across.taps <= 9 && across.stride <= 2 && across.dilation <= 2;
}

int64_t choose_block(int64_t inputs, int64_t channels, int64_t ring_pixels) {
  const int64_t panels = (channels + panel_width - 1) / panel_width;
  int64_t best = 1;
  double best_cost = 0;
  for (int64_t block = 1; block <= std::min<int64_t>(panels, 4); ++block) {
    // Each block reads the input again, and one of a single panel waits for those loads.
    const auto cost_of = [](int64_t size) {
      return size == 0 ? 0 : static_cast<double>(size) + (size == 1 ? 0.4 : 0.15);
    };
    const int64_t whole_blocks = panels / block;
    double cost = static_cast<double>(whole_blocks) * cost_of(block) + cost_of(panels % block);
    if (panels % block != 0) cost *= 1.03;
    if ((inputs + ring_pixels) * block * panel_width > first_cache_floats) cost *= 1.06;
    if (block == 1 || cost < best_cost) {
      best = block;
      best_cost = cost;
    }
  }
  return best * panel_width;
}

Value filled_up(Value weights) {
  Shape filling = weights.shape();
  filling.back() = (panel_width - filling.back().value() % panel_width) % panel_width;
  return concat({weights, full(weights.graph(), filling, 0, DType::f32)}, -1);
}

Value join_pair(Value result) {
  const auto* depthwise = result.from<DepthwiseConv>();
  if (depthwise == nullptr) return {};
  const Value expanded = result.operand(0);
  const auto* expansion = expanded.from<PanelMatMul>();
  if (expansion == nullptr || !expansion->shares_right(*expanded.node)) return {};
  const PlaneWindow plane = as_plane(depthwise->window, expanded.shape());
  if (expanded.uses() != 1 || max_bytes(expanded.type()) < least_bytes || !slides(plane.window)) return {};
  // The ring holds whole rows, so it saves nothing on an image that is no taller than the window.
  const int64_t reach = plane.window.axes[0].reach();
  if (plane.input[1].upper() <= reach || !expanded.operand(0).dim(-1).is_constant()) return {};

  ExpandDepthwise pair(*expansion, *depthwise);
  const int64_t ring_pixels = (reach + 1) * plane.input[2].upper();
  pair.block = choose_block(expanded.operand(0).dim(-1).value(), depthwise->outputs, ring_pixels);
  // All rings together take at most half the memory of the tensor that they replace.
  while (pair.rings < 8 && 4 * pair.rings * ring_pixels * pair.block <= element_count(expanded.shape()).upper())
    pair.rings *= 2;

  Values inputs = expanded.node->inputs;
  const size_t weights = depthwise->has_bias ? 2 : 1;
  for (size_t i = 1; i < result.node->inputs.size(); ++i) {
    inputs.push_back(i <= weights ? filled_up(result.operand(i)) : result.operand(i));
  }
  return result.graph().add(pair, inputs)[0];
}

} // namespace

bool depth_first(Graph& graph, const Options& options) {
  // A microcontroller has no such cache, and the rings would keep the pair's input alive beside its output.
  return !target_of(options).minimizes_ram && rewrite(graph, value_rule(join_pair));
}

} // namespace ingot::translator
