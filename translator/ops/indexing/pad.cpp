#include "ops/indexing/pad.hpp"

#include <algorithm>
#include <array>

#include "ir/builder.hpp"

namespace ingot::translator {

std::string_view to_string(Padding padding) {
  static constexpr std::array names{"constant", "edge", "reflect", "symmetric", "wrap"};
  return names.at(static_cast<size_t>(padding));
}

int64_t padded_source(Padding padding, int64_t position, int64_t extent) {
  if (position >= 0 && position < extent) return position;
  if (padding == Padding::constant) return -1;
  if (padding == Padding::edge || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
  if (padding == Padding::wrap) return (position % extent + extent) % extent;
  const int64_t repeated = padding == Padding::symmetric ? 1 : 0;
  position %= 2 * (extent - 1 + repeated);
  while (position < 0 || position >= extent) {
    position = position < 0 ? -position - repeated : 2 * (extent - 1) + repeated - position;
  }
  return position;
}

std::string Pad::attributes() const {
  return text("{} before={} after={}", to_string(padding), to_string(before), to_string(after));
}

std::vector<Type> Pad::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  if (padding == Padding::constant && inputs[1].dtype != result.dtype) {
    fail("cannot pad {} with {}", to_string(result.dtype), to_string(inputs[1].dtype));
  }
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    result.shape[axis] = before[axis] + result.shape[axis] + after[axis];
  }
  return {result};
}

void Pad::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  Tensor& result = evaluation.outputs[0];
  const Ints offsets = translator::evaluate(before, evaluation.bindings);
  Ints position(x.rank());
  for (int64_t written = 0; written < result.count(); ++written, advance(position, result.sizes())) {
    int64_t from = 0;
    for (int64_t axis = 0; axis < x.rank() && from >= 0; ++axis) {
      const int64_t source = padded_source(padding, position[axis] - offsets[axis], x.sizes()[axis]);
      from = source < 0 ? -1 : from * x.sizes()[axis] + source;
    }
    result.copy_elements(written, evaluation.inputs[from < 0 ? 1 : 0], std::max<int64_t>(from, 0));
  }
}

PrimitivePtr Pad::permuted(const Ints& order) const {
  return std::make_shared<Pad>(padding, permute(before, order), permute(after, order));
}

bool Pad::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return layout.is_dense() || layout.has_unit_inner_stride();
}

bool Pad::accepts_output(const Node& node, size_t index, const Layout& layout) const {
  return accepts_input(node, index, layout);
}

Value pad(Value x, const Shape& before, const Shape& after, Padding padding, Value filler) {
  Graph& graph = x.graph();
  Pad growth(padding, before, after);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::string complaint = text("cannot pad axis {} of {} by {} and {}", axis, to_string(x.shape()),
                                       to_string(before[axis]), to_string(after[axis]));
    const Dim total = before[axis] + x.dim(axis) + after[axis];
    require_at_least(graph, total, 0, complaint);
    const Dim first = min(max(-before[axis], 0), x.dim(axis));
    const Dim kept = max(x.dim(axis) - first - max(-after[axis], 0), 0);
    x = slice(x, axis, first, kept);
    // Removing more than there is from one end eats into what the other end adds.
    growth.before[axis] = after[axis].lower() >= 0 ? max(before[axis], 0) : min(max(before[axis], 0), max(total, 0));
    growth.after[axis] = total - kept - growth.before[axis];
    if (padding != Padding::constant) require_at_least(graph, kept, min(max(total, 0), 1), complaint);
  }
  if (growth.before == Shape(x.rank(), 0) && growth.after == growth.before) return x;
  if (padding != Padding::constant) return graph.add(std::move(growth), {x})[0];
  return graph.add(std::move(growth), {x, filler ? reshape(filler, {}) : graph.add_constant(Tensor(x.dtype(), {}))})[0];
}

} // namespace ingot::translator
