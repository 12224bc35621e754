// Chooses the chains of layers that run in bands, so that the model fits --max-ram with as few of them as it can.
#include <map>
#include <set>
#include <unordered_map>

#include "ops/indexing/view.hpp"
#include "ops/source.hpp"
#include "options.hpp"
#include "passes/rewriter.hpp"
#include "plan/bands.hpp"
#include "plan/order.hpp"
#include "plan/plan.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

constexpr size_t longest_chain = 32;
constexpr int64_t whole_images = INT64_MAX;

/// The layers [first, end) of a graph.
struct Span {
  size_t first;
  size_t end;
  auto operator<=>(const Span&) const = default;
};

/// What any span of layers needs of the workspace, found by planning it alone.
class Demands {
public:
  Demands(const Graph& graph, const Options& options) : options_(options) {
    for (const Value input : graph.inputs()) lives_[input] = {0, 0};
    for (const auto& node : graph.nodes()) {
      if (node->inputs.empty() || node->as<ViewPrimitive>() != nullptr) continue;
      layers_.push_back(node.get());
      for (const Value input : node->inputs) read(input, layers_.size());
      for (const Value output : node->outputs()) lives_[output] = {layers_.size(), layers_.size()};
    }
    for (const Value output : graph.outputs()) read(output, layers_.size() + 1);
    for (const Carried& pair : graph.carried) {
      lives_.erase(graph.inputs()[pair.input]);
      lives_.erase(behind_views(graph.outputs()[pair.output]));
    }
  }

  size_t size() const { return layers_.size(); }
  Chain chain(Span span) const { return Chain(layers_).subspan(span.first, span.end - span.first); }

  bool is_chain(Span span) const {
    const Chain layers = chain(span);
    if (!runs_in_bands(*layers.back()) && !sums_bands(*layers.back())) return false;
    return std::ranges::all_of(layers.first(layers.size() - 1), [&](Node* layer) {
      int64_t reads = 0;
      for (const Node* reader : layers) reads += std::ranges::count(reader->inputs, layer->output());
      return runs_in_bands(*layer) && reads == layer->output().uses();
    });
  }

  /// No bands make it need less.
  int64_t least_bytes(Span span) const {
    return std::max(bytes_alive_across({span.first, span.first}), max_bytes(layers_[span.end - 1]->types[0]));
  }

  int64_t bytes(Span span, int64_t band_bytes) {
    const auto [known, is_new] = planned_.try_emplace({span, band_bytes});
    if (is_new) known->second = planned_bytes(span, band_bytes) + bytes_alive_across(span);
    return known->second;
  }

  /// With no bands. 0 for a layer that cannot have any, since nothing is to be done about it.
  int64_t bytes_of(size_t layer) { return is_chain({layer, layer + 1}) ? bytes({layer, layer + 1}, whole_images) : 0; }

private:
  void read(Value x, size_t end) {
    if (const auto life = lives_.find(behind_views(x)); life != lives_.end()) life->second.end = end;
  }

  bool dies_in(Value x, Span span) const {
    const auto life = lives_.find(behind_views(x));
    return life != lives_.end() && life->second.end <= span.end;
  }

  int64_t bytes_alive_across(Span span) const {
    int64_t total = 0;
    for (const auto& [value, life] : lives_) {
      if (life.first <= span.first && life.end > span.end) total += max_bytes(value.type());
    }
    return total;
  }

  int64_t planned_bytes(Span span, int64_t band_bytes) const {
    Graph trial;
    std::unordered_map<Value, Value, ValueHash> stand_ins;
    Values outputs;
    const std::function<Value(Value)> operand = [&](Value x) {
      if (stand_ins.contains(x)) return stand_ins[x];
      if (x.constant() != nullptr) return stand_ins[x] = trial.add_constant(*x.constant());
      if (x.from<ViewPrimitive>() != nullptr && is_fixed(x.operand(0).shape())) {
        const Value view = trial.add(x.node->primitive, {operand(x.operand(0))})[0];
        return stand_ins[x] = view;
      }
      stand_ins[x] = trial.add_input(x.type());
      // State takes no room in the workspace, and stays as it is.
      if (!dies_in(x, span)) {
        trial.carried.push_back({trial.inputs().size() - 1, outputs.size()});
        outputs.push_back(stand_ins[x]);
      }
      return stand_ins[x];
    };
    const Value result = in_bands(trial, chain(span), band_bytes, operand);
    outputs.push_back(result);
    trial.set_outputs(outputs);
    return plan(trial, {}, options_).workspace_bytes;
  }

  const Options& options_;
  std::vector<Node*> layers_;
  /// From the layer after the one that makes a value, through the last that reads it.
  std::unordered_map<Value, Span, ValueHash> lives_;
  std::map<std::pair<Span, int64_t>, int64_t> planned_;
};

/// A way to run the layers up to some point.
struct Choice {
  /// The most bytes, where that is above the limit.
  int64_t peak;
  size_t banded_layers = 0;
  std::vector<Span> chains{};

  bool beats(const Choice& other) const {
    return std::pair(peak, banded_layers) < std::pair(other.peak, other.banded_layers);
  }
};

Choice best_chains(Demands& demands, int64_t limit) {
  std::vector<Choice> best{{limit}};
  for (size_t end = 1; end <= demands.size(); ++end) {
    Choice choice = best.back();
    choice.peak = std::max(choice.peak, demands.bytes_of(end - 1));
    for (size_t length = 2; length <= std::min(end, longest_chain); ++length) {
      const Span span{end - length, end};
      Choice with = best[span.first];
      with.banded_layers += length;
      if (!with.beats(choice) || !demands.is_chain(span)) continue;
      with.peak = std::max(with.peak, demands.least_bytes(span));
      if (!with.beats(choice)) continue;
      with.peak = std::max(with.peak, demands.bytes(span, 0));
      with.chains.push_back(span);
      if (with.beats(choice)) choice = with;
    }
    best.push_back(choice);
  }
  return best.back();
}

/// Larger bands take fewer calls and copies.
int64_t largest_bands(Demands& demands, Span span, int64_t limit) {
  constexpr int64_t smallest = 256;
  for (int64_t bytes = limit; bytes >= smallest; bytes = bytes * 3 / 4) {
    if (demands.bytes(span, bytes) <= limit) return bytes;
  }
  return 0;
}

/// Each chain and the bytes of its bands, by its last layer.
using Banding = std::map<const Node*, std::pair<Chain, int64_t>>;

int64_t workspace_with(const Model& model, const Banding& banding, const Options& options) {
  std::set<const Node*> banded;
  for (const auto& [last, how] : banding) banded.insert(how.first.begin(), how.first.end());
  Graph trial;
  std::unordered_map<Value, Value, ValueHash> copies;
  const auto copy_of = [&](Value x) { return copies.at(x); };
  const auto copies_of = [&](Values values) {
    std::ranges::transform(values, values.begin(), copy_of);
    return values;
  };
  for (const Value input : model.graph->inputs()) copies[input] = trial.add_input(input.type());
  for (const auto& node : model.graph->nodes()) {
    if (const auto found = banding.find(node.get()); found != banding.end()) {
      copies[node->output()] = in_bands(trial, found->second.first, found->second.second, copy_of);
    } else if (const auto* constant = node->as<Constant>()) {
      copies[node->output()] = trial.add_constant(constant->tensor);
    } else if (node->as<Input>() == nullptr && !banded.contains(node.get())) {
      const Values results = trial.add(node->primitive, copies_of(node->inputs));
      for (const Value output : node->outputs()) copies[output] = results[output.index];
    }
  }
  trial.set_outputs(copies_of(model.graph->outputs()));
  trial.carried = model.graph->carried;
  return plan(trial, model.sizes, options).workspace_bytes;
}

Banding banding_of(Demands& demands, const Choice& choice, int64_t aim) {
  Banding banding;
  for (const Span span : choice.chains)
    banding[demands.chain(span).back()] = {demands.chain(span), largest_bands(demands, span, aim)};
  return banding;
}

/// Chains that each fit may not fit one arena together, so the aim is lowered until they do. Failing that, gives what
/// needs the least.
Banding choose_banding(const Model& model, Demands& demands, int64_t limit, const Options& options) {
  for (int64_t aim = limit; aim > limit / 2; aim -= aim / 32 + 1) {
    const Choice choice = best_chains(demands, aim);
    if (choice.peak > aim) break;
    if (Banding banding = banding_of(demands, choice, aim); workspace_with(model, banding, options) <= limit)
      return banding;
  }
  const Choice least = best_chains(demands, 0);
  const Banding large = banding_of(demands, least, least.peak);
  const Banding small = banding_of(demands, least, 0);
  return workspace_with(model, large, options) <= workspace_with(model, small, options) ? large : small;
}

} // namespace

bool meet_ram_limit(Model& model, const Options& options) {
  if (!options.max_ram || !target_of(options).minimizes_ram) return false;
  Graph& graph = *model.graph;
  int64_t limit = *options.max_ram;
  for (const Carried& pair : graph.carried) limit -= max_bytes(graph.inputs()[pair.input].type());
  if (plan(graph, model.sizes, options).workspace_bytes <= limit) return false;

  rewrite(graph, value_rule(averaged_in_two_axes));
  Demands demands(graph, options);
  const Banding banding = choose_banding(model, demands, limit, options);
  // The rewriter would credit the bands of a chain's last layer with the whole chain.
  std::map<const Node*, std::vector<Origin>> origins;
  rewrite(graph, value_rule([&](Value x) {
            const auto found = banding.find(x.node);
            if (found == banding.end()) return Value{};
            const size_t first_new = graph.nodes().size();
            const Value result = in_bands(graph, found->second.first, found->second.second, std::identity());
            for (const auto& node : std::span(graph.nodes()).subspan(first_new)) origins[node.get()] = node->origins;
            return result;
          }));
  for (const auto& node : graph.nodes()) {
    if (const auto found = origins.find(node.get()); found != origins.end()) node->origins = found->second;
  }
  return true;
}

} // namespace ingot::translator
