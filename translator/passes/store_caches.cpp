// Keeps each cache of keys or values at its full capacity, so that a run writes only its new tokens.
//
// A cache is a state whose next value comes of its last by appending or by CacheUpdate, perhaps in a branch whose other
// arm makes it anew. Its readers get a slice of the storage.
#include <algorithm>
#include <list>
#include <set>
#include <unordered_map>

#include "ir/model.hpp"
#include "ops/control.hpp"
#include "ops/indexing/cache_update.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/ragged.hpp"
#include "ops/indexing/view.hpp"
#include "options.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

namespace {

struct CacheLayout {
  DType declared;
  Type stored;
  std::optional<int64_t> growing_axis;

  /// What `x` is, or is the start of, once the conversions of 16-bit floats are left out.
  Value source_of(Value x) const {
    const auto* part = x.from<Slice>();
    if (part != nullptr && part->starts == Shape(x.rank(), 0) && part->steps == Shape(x.rank(), 1))
      return source_of(x.operand(0));
    const auto is_own_type = [&](Value y) { return y.dtype() == declared || y.dtype() == DType::f32; };
    const bool converts = is_half(declared) && match(x, MapOp::cast) && is_own_type(x) && is_own_type(x.operand(0));
    return converts ? source_of(x.operand(0)) : x;
  }

  /// The part of the storage that has the shape and type of `like`.
  Value read(Value storage, const Type& like) const {
    if (growing_axis) storage = slice(storage, *growing_axis, 0, like.shape[*growing_axis]);
    return cast(conform(storage, like.shape), like.dtype);
  }

  Value filled_with(Value x) const {
    Shape shape = stored.shape;
    Shape after(shape.size(), 0);
    if (growing_axis) {
      shape[*growing_axis] = x.dim(*growing_axis);
      after[*growing_axis] = stored.shape[*growing_axis] - x.dim(*growing_axis);
    }
    return pad(conform(cast(x, stored.dtype), shape), Shape(shape.size(), 0), after);
  }
};

/// How one graph gets from an input to an output. An arm that makes the cache anew has no input.
struct Route {
  Graph* graph;
  size_t output;
  std::optional<size_t> input{};
  std::vector<Node*> updates{};
  Value branch{}; ///< The result of a Branch, in place of updates.
  std::vector<Route> arms{};
  Value latest{};
};

class RouteFinder {
public:
  explicit RouteFinder(const CacheLayout& layout) : layout_(layout) {}

  std::optional<Route> from_input(Route route, Value next) const {
    const Value past = route.graph->inputs()[route.input.value()];
    if (const Value result = branch_behind(next)) return through_arms(std::move(route), result, past);
    for (next = layout_.source_of(next); next != past;) {
      route.updates.push_back(next.node);
      const Value earlier = updated_by(next);
      if (!earlier) return std::nullopt;
      next = layout_.source_of(earlier);
    }
    return route;
  }

  /// An arm's output in its own shape, which only the run may know.
  Value result_of(const Graph& arm, size_t output) const {
    Value x = arm.outputs()[output];
    if (x.rank() != layout_.stored.rank() || x.from<FlattenPadded>() != nullptr)
      x = x.from<FlattenPadded>() != nullptr || x.from<Reshape>() != nullptr ? x.operand(0) : Value{};
    if (!x || x.rank() != layout_.stored.rank()) return {};
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Dim& room = layout_.stored.shape[axis];
      if (axis == layout_.growing_axis ? x.dim(axis).upper() > room.upper() : x.dim(axis) != room) return {};
    }
    return x;
  }

private:
  Value updated_by(Value x) const {
    if (const auto* joined = x.from<Concat>()) return joined->axis == layout_.growing_axis ? x.operand(0) : Value{};
    const auto* update = x.from<CacheUpdate>();
    if (update == nullptr || update->axis != layout_.growing_axis.value_or(update->axis)) return {};
    // The slots that padding adds are all written or cleared.
    const Value padded = layout_.source_of(x.operand(0));
    const auto* growth = padded.from<Pad>();
    const bool is_covered = growth != nullptr && growth->before == Shape(x.rank(), 0) &&
                            x.dim(update->axis) == max(padded.operand(0).dim(update->axis), update->cleared);
    return is_covered ? padded.operand(0) : x.operand(0);
  }

  /// The result of a Branch that `x` is a view of, and that nothing else reads.
  Value branch_behind(Value x) const {
    const Value whole = layout_.source_of(x);
    const Value result = whole.from<Reshape>() != nullptr ? layout_.source_of(whole.operand(0)) : whole;
    if (result.from<Branch>() == nullptr) return {};
    for (; x != result; x = x.operand(0)) {
      if (x.uses() > 1) return {};
    }
    return result.uses() == 1 ? result : Value{};
  }

  std::optional<Route> through_arms(Route route, Value result, Value past) const {
    const Branch& branch = *result.from<Branch>();
    route.branch = result;
    for (size_t index = 0; index < 2; ++index) {
      Route arm{branch.arms[index].get(), result.index};
      for (size_t i = 0; i < arm.graph->inputs().size(); ++i) {
        const Value passed = result.operand(branch.first_input(index) + i);
        if (passed.shape() == past.shape() && layout_.source_of(passed) == past) arm.input = i;
      }
      const Value next = result_of(*arm.graph, arm.output);
      const std::optional<Route> found = !next ? std::nullopt : arm.input ? from_input(arm, next) : arm;
      if (!found) return std::nullopt;
      route.arms.push_back(*found);
    }
    return route.arms[0].input || route.arms[1].input ? std::optional(route) : std::nullopt;
  }

  const CacheLayout& layout_;
};

struct Cache {
  Carried ends;
  CacheLayout layout;
  Route route;
};

std::optional<CacheLayout> cache_layout(const Port& input, const Shape& next, const Options& options) {
  CacheLayout layout{input.type.dtype, input.type, {}};
  if (options.float16_caches && layout.declared == DType::f32) layout.stored.dtype = DType::f16;
  for (int64_t axis = 0; axis < input.type.rank(); ++axis) {
    if (next[axis] == input.type.shape[axis]) continue;
    if (layout.growing_axis) return std::nullopt;
    layout.growing_axis = axis;
    layout.stored.shape[axis] = std::max(next[axis].upper(), input.type.shape[axis].upper());
  }
  const bool has_initial_elements = input.fill || (input.initial && input.initial->count() > 0);
  if (input.type.rank() == 0 || bit_size(layout.declared) < 8 || (has_initial_elements && layout.stored != input.type))
    return std::nullopt;
  return layout;
}

std::list<Cache> find_caches(Model& model, const Options& options) {
  Graph& graph = *model.graph;
  std::list<Cache> caches;
  std::set<const Node*> taken;
  const auto is_free = [&](const Node* update) { return taken.insert(update).second; };
  for (const Carried ends : graph.carried) {
    const Value next = graph.outputs()[ends.output];
    const std::optional<CacheLayout> layout = cache_layout(model.inputs[ends.input], next.shape(), options);
    if (!layout) continue;
    const std::optional<Route> route = RouteFinder(*layout).from_input({&graph, ends.output, ends.input}, next);
    if (route && (route->branch || !route->updates.empty()) && std::ranges::all_of(route->updates, is_free))
      caches.push_back({ends, *layout, *route});
  }
  return caches;
}

class CacheRewriter {
public:
  /// Gives the graph an input for the storage, and passes that on to the arms.
  void prepare(Route& route, const CacheLayout& layout) {
    if (!route.input) return;
    steps_[route.graph->inputs()[*route.input].node] = {&route, &layout};
    route.latest = route.graph->replace_input(*route.input, layout.stored);
    for (const Node* update : route.updates) steps_[update] = {&route, &layout};
    for (size_t index = 0; index < route.arms.size(); ++index) {
      Route& arm = route.arms[index];
      prepare(arm, layout);
      if (!arm.input) continue;
      Value& passed = route.branch.node->inputs[route.branch.from<Branch>()->first_input(index) + *arm.input];
      --passed.node->uses[passed.index];
      passed = route.latest;
      ++passed.node->uses[passed.index];
    }
  }

  Value replace(Value x) {
    const auto step = steps_.extract(x.node);
    if (step.empty()) return {};
    const auto [route, layout] = step.mapped();
    Value& storage = route->latest;
    const auto stored = [&storage](Value tokens) { return cast(tokens, storage.dtype()); };
    if (const auto* update = x.from<CacheUpdate>()) {
      storage = update_cache(storage, stored(x.operand(1)), x.operand(2), update->axis, update->cleared);
    } else if (const auto* joined = x.from<Concat>()) {
      const Value tokens = concat({x.node->inputs.begin() + 1, x.node->inputs.end()}, joined->axis);
      storage =
          update_cache(storage, stored(tokens), size_scalar(x.graph(), x.operand(0).dim(joined->axis)), joined->axis);
    }
    return layout->read(storage, x.type());
  }

  /// Makes the storage the graph's output.
  static void finish(Route& route, const CacheLayout& layout) {
    for (Route& arm : route.arms) {
      finish(arm, layout);
      if (arm.input) arm.graph->carried.push_back({*arm.input, arm.output});
    }
    if (route.branch) route.branch.node->types[route.branch.index] = layout.stored;
    Values outputs = route.graph->outputs();
    outputs[route.output] = route.branch ? route.branch
                            : route.input
                                ? route.latest
                                : layout.filled_with(RouteFinder(layout).result_of(*route.graph, route.output));
    route.graph->set_outputs(std::move(outputs));
  }

private:
  std::unordered_map<const Node*, std::pair<Route*, const CacheLayout*>> steps_;
};

} // namespace

bool store_caches(Model& model, const Options& options) {
  std::list<Cache> caches = find_caches(model, options);
  if (caches.empty() && options.float16_caches)
    fail("--cache-type: the model has no cache; name its keys and values with --state, and give their length a range");
  if (caches.empty()) return false;
  CacheRewriter rewriter;
  for (Cache& cache : caches) rewriter.prepare(cache.route, cache.layout);
  rewrite(*model.graph, value_rule([&](Value x) { return rewriter.replace(x); }));
  for (Cache& cache : caches) {
    CacheRewriter::finish(cache.route, cache.layout);
    model.inputs[cache.ends.input].is_cache = model.outputs[cache.ends.output].is_cache = true;
  }
  drop_unused(*model.graph);
  return true;
}

} // namespace ingot::translator
