// Tree ensembles, in the lists of ai.onnx.ml 1 to 3 and in those of version 5.
#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "frontend/onnx/ops/ml/scores.hpp"
#include "ir/limits.hpp"
#include "ops/ml/forest.hpp"

namespace ingot::translator {
namespace {

using Test = Ensemble::Test;

std::vector<double> reals_of(const Tensor& tensor) {
  std::vector<double> values(tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) values[i] = tensor.real(i);
  return values;
}

/// Version 3 may give a list in double precision.
std::vector<double> real_list(const Call& c, const std::string& name) {
  return c.has(name + "_as_tensor") ? reals_of(c.tensor(name + "_as_tensor")) : c.reals(name, std::vector<double>{});
}

template <class List> List checked(List list, const std::string& name, size_t count) {
  if (list.size() != count) fail("'{}' has {} entries where {} are needed", name, list.size(), count);
  return list;
}

Ints integer_list(const Call& c, const std::string& name, size_t count) {
  return checked(c.integers(name, Ints{}), name, count);
}

/// Fills in all but the tests and the children.
std::vector<Ensemble::Node> read_nodes(const Call& c, const std::vector<double>& thresholds) {
  const Ints features = integer_list(c, "nodes_featureids", thresholds.size());
  Ints missing = c.integers("nodes_missing_value_tracks_true", Ints{});
  missing.resize(features.size());
  std::vector<Ensemble::Node> nodes(features.size());
  for (size_t i = 0; i < nodes.size(); ++i)
    nodes[i] = {.missing_passes = missing[i] != 0, .feature = features[i], .threshold = thresholds[i]};
  return nodes;
}

Test test_named(const std::string& mode) {
  constexpr std::array<std::string_view, 8> modes{"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                                  "BRANCH_EQ",  "BRANCH_NEQ", "",           "LEAF"};
  const auto* found = std::find(modes.begin(), modes.end(), mode);
  if (found == modes.end() || mode.empty()) fail("a node has the unknown mode {}", quoted_name(mode));
  return static_cast<Test>(found - modes.begin());
}

/// The position of each node, which the older lists know by its tree and its number in that.
class NodePositions {
public:
  NodePositions(const Ints& trees, const Ints& numbers) {
    for (size_t i = 0; i < trees.size(); ++i) entries_.push_back({{trees[i], numbers[i]}, static_cast<int64_t>(i)});
    if (!std::is_sorted(entries_.begin(), entries_.end())) std::sort(entries_.begin(), entries_.end());
  }

  int64_t of(int64_t tree, int64_t number) const {
    const auto found = std::lower_bound(entries_.begin(), entries_.end(), Entry{{tree, number}, 0});
    if (found == entries_.end() || found->first != std::pair(tree, number))
      fail("tree {} has no node {}", tree, number);
    return found->second;
  }

private:
  using Entry = std::pair<std::pair<int64_t, int64_t>, int64_t>;
  std::vector<Entry> entries_;
};

/// The first node of each tree that is no other's child.
Ints find_roots(const std::vector<Ensemble::Node>& nodes, const Ints& trees) {
  std::vector<bool> is_child(nodes.size());
  for (const Ensemble::Node& node : nodes) {
    if (node.test != Test::leaf) is_child[node.if_true] = is_child[node.if_false] = true;
  }
  Ints roots;
  std::set<int64_t> rooted;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!is_child[i] && rooted.insert(trees[i]).second) roots.push_back(static_cast<int64_t>(i));
  }
  for (const int64_t tree : trees) {
    if (!rooted.contains(tree)) fail("the nodes of tree {} lead in a circle", tree);
  }
  return roots;
}

/// `prefix` is that of the lists of scores: "target" or "class".
Ensemble read_older_lists(const Call& c, const std::string& prefix) {
  Ensemble ensemble;
  ensemble.nodes = read_nodes(c, real_list(c, "nodes_values"));
  const size_t count = ensemble.nodes.size();
  const Ints trees = integer_list(c, "nodes_treeids", count);
  const NodePositions positions(trees, integer_list(c, "nodes_nodeids", count));
  const Ints if_true = integer_list(c, "nodes_truenodeids", count);
  const Ints if_false = integer_list(c, "nodes_falsenodeids", count);
  const auto modes = checked(c.strings("nodes_modes", std::vector<std::string>{}), "nodes_modes", count);
  for (size_t i = 0; i < count; ++i) {
    Ensemble::Node& node = ensemble.nodes[i];
    node.test = test_named(modes[i]);
    if (node.test == Test::leaf) continue;
    node.if_true = positions.of(trees[i], if_true[i]);
    node.if_false = positions.of(trees[i], if_false[i]);
  }
  ensemble.roots = find_roots(ensemble.nodes, trees);

  const std::vector<double> weights = real_list(c, prefix + "_weights");
  const Ints score_trees = integer_list(c, prefix + "_treeids", weights.size());
  const Ints leaves = integer_list(c, prefix + "_nodeids", weights.size());
  const Ints targets = integer_list(c, prefix + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i)
    ensemble.scores.push_back({positions.of(score_trees[i], leaves[i]), targets[i], weights[i]});
  return ensemble;
}

void read_members(const Call& c, Ensemble& ensemble) {
  const std::vector<double> values =
      c.has("membership_values") ? reals_of(c.tensor("membership_values")) : std::vector<double>{};
  auto next = values.begin();
  for (int64_t i = 0; i < std::ssize(ensemble.nodes); ++i) {
    if (ensemble.nodes[i].test != Test::member) continue;
    if (next == values.end()) fail("'membership_values' has no set for node {}", i);
    const auto end = std::find_if(next, values.end(), [](double value) { return std::isnan(value); });
    ensemble.members[i].assign(next, end);
    next = end == values.end() ? end : end + 1;
  }
}

Ensemble read_lists(const Call& c) {
  Ensemble ensemble;
  ensemble.nodes = read_nodes(c, reals_of(c.tensor("nodes_splits")));
  ensemble.roots = c.integers("tree_roots");
  const size_t count = ensemble.nodes.size();
  const Ints modes = checked(c.tensor("nodes_modes").integers(), "nodes_modes", count);
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] < 0 || modes[i] > static_cast<int64_t>(Test::member)) fail("a node has the unknown mode {}", modes[i]);
    ensemble.nodes[i].test = static_cast<Test>(modes[i]);
  }
  read_members(c, ensemble);

  const auto first_leaf = static_cast<int64_t>(count);
  const std::vector<double> weights = reals_of(c.tensor("leaf_weights"));
  const auto read_children = [&](const std::string& side, int64_t Ensemble::Node::*child) {
    const Ints children = integer_list(c, "nodes_" + side + "nodeids", count);
    const Ints is_leaf = integer_list(c, "nodes_" + side + "leafs", count);
    for (size_t i = 0; i < count; ++i) {
      if (children[i] < 0 || children[i] >= (is_leaf[i] != 0 ? std::ssize(weights) : first_leaf))
        fail("node {} of the trees has a child that does not exist", i);
      ensemble.nodes[i].*child = children[i] + (is_leaf[i] != 0 ? first_leaf : 0);
    }
  };
  read_children("true", &Ensemble::Node::if_true);
  read_children("false", &Ensemble::Node::if_false);

  const Ints targets = integer_list(c, "leaf_targetids", weights.size());
  ensemble.nodes.resize(count + weights.size());
  for (int64_t i = 0; i < std::ssize(weights); ++i) ensemble.scores.push_back({first_leaf + i, targets[i], weights[i]});
  return ensemble;
}

/// `aggregate` is numbered as in version 5: average, sum, min, max.
Value scores_of(const Call& c, Ensemble ensemble, int64_t aggregate) {
  using enum Ensemble::Combine;
  if (aggregate < 0 || aggregate > 3) fail("the aggregate_function is unknown");
  if (ensemble.targets > limits::table_entries)
    fail("it has {} targets, and the limit is {}", ensemble.targets, limits::table_entries);
  ensemble.combine = std::array{sum, sum, min, max}[aggregate];
  Value scores = forest(feature_rows(c, c[0].dtype() == DType::f64 ? DType::f64 : DType::f32), ensemble);
  if (aggregate == 0) scores = scores / static_cast<double>(ensemble.roots.size());

  std::vector<double> base = real_list(c, "base_values");
  if (std::all_of(base.begin(), base.end(), [](double value) { return value == 0; })) return scores;
  if (std::ssize(base) > ensemble.targets)
    fail("there are {} base values for {} targets", base.size(), ensemble.targets);
  base.resize(ensemble.targets);
  return scores + c.constant(Tensor::of_reals(base, scores.dtype()));
}

Value tree_regressor(const Call& c) {
  constexpr std::array<std::string_view, 4> aggregates{"AVERAGE", "SUM", "MIN", "MAX"};
  const auto aggregate = std::ranges::find(aggregates, c.string("aggregate_function")) - aggregates.begin();
  Ensemble ensemble = read_older_lists(c, "target");
  ensemble.targets = c.integer("n_targets", 1);
  return cast(transform_scores(scores_of(c, std::move(ensemble), aggregate), c.string("post_transform")), DType::f32);
}

Values tree_classifier(const Call& c) {
  Ensemble ensemble = read_older_lists(c, "class");
  ensemble.targets = typed_list(c, "classlabels").count();
  auto& scores = ensemble.scores;
  // For two classes, converters score only the second, usually under the number of the first.
  const bool has_one_score = ensemble.targets == 2 && real_list(c, "base_values").size() < 2 &&
                             std::ranges::all_of(scores, [&](const auto& s) { return s.target == scores[0].target; });
  if (!has_one_score) return classify(c, scores_of(c, std::move(ensemble), 1));

  const bool is_probability = std::ranges::all_of(scores, [](const auto& score) { return score.value >= 0; });
  for (Ensemble::Score& score : scores) score.target = 0;
  ensemble.targets = 1;
  return classify_binary(c, scores_of(c, std::move(ensemble), 1), is_probability ? 0.5 : 0, is_probability ? 1 : 0);
}

Value tree_ensemble(const Call& c) {
  constexpr std::array transforms{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  const int64_t transform = c.integer("post_transform");
  if (transform < 0 || transform >= std::ssize(transforms)) fail("the post_transform {} is unknown", transform);
  Ensemble ensemble = read_lists(c);
  ensemble.targets = c.integer("n_targets", 1);
  return transform_scores(scores_of(c, std::move(ensemble), c.integer("aggregate_function")), transforms[transform]);
}

} // namespace

void add_trees_ops(Operators& ops) {
  ops.add("TreeEnsembleRegressor", machine_learning(), tree_regressor);
  ops.add("TreeEnsembleClassifier", machine_learning(), tree_classifier);
  ops.add("TreeEnsemble", machine_learning(5), tree_ensemble);
}

} // namespace ingot::translator
