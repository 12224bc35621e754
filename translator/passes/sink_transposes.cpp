// Moves transposes towards the outputs until they meet and cancel. Convolutions and pools are imported between two, so
// this is what makes a whole network channels-last.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// Whether transposing this shape moves only axes of one element, and so no data.
bool is_trivial(const Shape& shape, Ints order) {
  std::erase_if(order, [&](int64_t axis) { return shape[axis] == 1; });
  return is_identity(order);
}

bool is_trivial(Value transposed) {
  return is_trivial(transposed.operand(0).shape(), transposed.from<Transpose>()->order);
}

int64_t weight(Value x) { return element_count(x.shape()).upper(); }

/// A reshape where that will do, so that the result is not taken for a layout to spread.
Value reorder(Value x, const Ints& order) {
  const Value result = transpose(x, order);
  return result.from<Transpose>() != nullptr && is_trivial(result) ? reshape(result.operand(0), result.shape())
                                                                   : result;
}

/// A stretch of a reshape's result that is all or part of one axis of its operand.
struct Piece {
  Dim size;
  int64_t from;
  int64_t to;
};

/// The coarsest shape that both can be merged from, without axes of one element.
std::optional<std::vector<Piece>> common_pieces(const Shape& from, const Shape& to) {
  std::vector<Piece> pieces;
  int64_t a = -1;
  int64_t b = -1;
  Dim left = 1;
  Dim wanted = 1;
  while (true) {
    while (left == 1 && ++a < std::ssize(from)) left = from[a];
    while (wanted == 1 && ++b < std::ssize(to)) wanted = to[b];
    if (left == 1 || wanted == 1) return left == wanted ? std::optional(pieces) : std::nullopt;
    if (left == 0 || wanted == 0) return std::nullopt;
    const Dim size = floor_div(left, wanted) * wanted == left ? wanted : left;
    if (floor_div(wanted, size) * size != wanted && size != wanted) return std::nullopt;
    pieces.push_back({size, a, b});
    left = left == size ? 1 : floor_div(left, size);
    wanted = wanted == size ? 1 : floor_div(wanted, size);
  }
}

/// Writes reshape(transpose(x)) as transpose(reshape(x)). Where axes that lie apart are merged, as in a channel
/// shuffle, a first transpose remains, and that only pays if the result is channels-last again.
Value sink_through_reshape(Value result) {
  const Value transposed = result.operand(0);
  const Value x = transposed.operand(0);
  const auto pieces = common_pieces(transposed.shape(), result.shape());
  if (!pieces || pieces->empty()) return {};

  const Ints source_axis = transposed.from<Transpose>()->order;
  Ints in_memory = axis_range(0, std::ssize(*pieces));
  std::stable_sort(in_memory.begin(), in_memory.end(), [&](int64_t a, int64_t b) {
    return source_axis[(*pieces)[a].from] < source_axis[(*pieces)[b].from];
  });
  const Ints position = inverse(in_memory);

  // Each axis of the result goes where its outermost piece is, and one of a single element follows its neighbour.
  Ints place(result.rank(), std::ssize(*pieces));
  for (size_t i = 0; i < pieces->size(); ++i) place[(*pieces)[i].to] = std::min(place[(*pieces)[i].to], position[i]);
  for (int64_t axis = result.rank() - 1, next = place[pieces->back().to]; axis >= 0; --axis) {
    if (result.dim(axis) != 1) next = place[axis];
    place[axis] = axis < pieces->front().to ? -1 : next;
  }
  Ints outer = axis_range(0, result.rank());
  std::stable_sort(outer.begin(), outer.end(), [&](int64_t a, int64_t b) { return place[a] < place[b]; });

  Ints inner;
  for (const int64_t axis : outer) {
    for (size_t i = 0; i < pieces->size(); ++i) {
      if ((*pieces)[i].to == axis) inner.push_back(position[i]);
    }
  }
  const bool ends_channels_last =
      result.rank() >= 4 && outer.back() == 1 && std::is_sorted(outer.begin(), outer.end() - 1);
  if (!is_identity(inner) && !ends_channels_last) return {};

  Shape split;
  for (const int64_t i : in_memory) split.push_back((*pieces)[i].size);
  return transpose(reshape(transpose(reshape(x, split), inner), permute(result.shape(), outer)), inverse(outer));
}

class Sinker {
public:
  std::optional<Values> operator()(Node& node) {
    if (const auto* own = node.as<Transpose>()) {
      existing_[node.inputs[0]].insert(own->order);
      if (node.inputs[0].from<Transpose>() == nullptr) return std::nullopt;
      return Values{transpose(node.inputs[0], own->order)};
    }
    if (const auto* own = node.as<Reshape>()) {
      if (node.inputs[0].from<Reshape>() != nullptr) return Values{reshape(node.inputs[0], own->shape)};
      const Value sunk = node.inputs[0].from<Transpose>() != nullptr ? sink_through_reshape(node.output()) : Value{};
      return sunk ? std::optional(Values{sunk}) : std::nullopt;
    }
    return node.types.empty() ? std::nullopt : sink_through(node);
  }

private:
  /// The elements that have to move for a kernel to read `x` transposed.
  int64_t cost(Value x, const Ints& order) const {
    if (x.constant() != nullptr) return 0;
    if (const auto* earlier = x.from<Transpose>())
      return is_trivial(x.operand(0).shape(), permute(earlier->order, order)) ? 0 : weight(x);
    const auto known = existing_.find(x);
    return is_trivial(x.shape(), order) || (known != existing_.end() && known->second.contains(order)) ? 0 : weight(x);
  }

  std::optional<Values> sink_through(Node& node) const {
    const int64_t rank = node.types[0].rank();
    const auto priority = [](Value x) { return std::pair(!is_trivial(x), weight(x)); };
    Value leader;
    for (const Value x : node.inputs) {
      if (x.rank() == rank && x.from<Transpose>() != nullptr && (!leader || priority(x) > priority(leader))) leader = x;
    }
    if (!leader) return std::nullopt;

    const Ints order = leader.from<Transpose>()->order;
    const Ints back = inverse(order);
    int64_t saving = 0;
    for (const Value x : node.inputs) {
      if (x.rank() == rank)
        saving += cost(x, axis_range(0, rank)) * (x.from<Transpose>() != nullptr ? 1 : 0) - cost(x, back);
    }
    const bool costs_nothing = std::all_of(node.inputs.begin(), node.inputs.end(),
                                           [&](Value x) { return x.rank() != rank || cost(x, back) == 0; });
    const PrimitivePtr permuted = saving > 0 || costs_nothing ? node.primitive->permuted(back) : nullptr;
    if (permuted == nullptr) return std::nullopt;

    Values inputs;
    for (const Value x : node.inputs) inputs.push_back(x.rank() == rank ? reorder(x, back) : x);
    Values results = node.graph->add(permuted, inputs);
    for (Value& result : results) result = transpose(result, order);
    return results;
  }

  /// The orders in which each value is transposed anyway.
  std::unordered_map<Value, std::set<Ints>, ValueHash> existing_;
};

Value simplify_view(Value x) {
  if (x.from<Transpose>() != nullptr && is_trivial(x)) return reshape(x.operand(0), x.shape());
  return x.from<Reshape>() != nullptr && x.operand(0).from<Reshape>() != nullptr ? reshape(x.operand(0), x.shape())
                                                                                 : Value{};
}

} // namespace

bool sink_transposes(Graph& graph, const Options& /*options*/) {
  // Each sweep starts afresh, since it remembers nodes that the last one may have dropped.
  constexpr int most_sweeps = 4;
  int sweeps = 0;
  while (sweeps < most_sweeps && rewrite(graph, Sinker())) ++sweeps;
  return rewrite(graph, value_rule(simplify_view)) || sweeps > 0;
}

} // namespace ingot::translator
