// Lays the trees out for the kernel.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "ingot/kernels/ml/forest.hpp"
#include "ir/limits.hpp"
#include "ops/ml/forest_forks.hpp"

namespace ingot::translator {
namespace {

using Test = Ensemble::Test;

constexpr int64_t none = -1;
constexpr int64_t several = -2;
/// As many places as a 64-bit processor can keep in registers.
constexpr int64_t largest_group = 8;

/// What lies below a fork.
struct Reach {
  int64_t depth = none;
  int64_t target = none; ///< The only one that its leaves give a score, or none, or several.
  double nodes = 1;      ///< With a shared subtree counted each time.
};

int64_t common_target(int64_t a, int64_t b) { return a == none || a == b ? b : b == none ? a : several; }

std::vector<Reach> find_reaches(const Ensemble& ensemble, const std::vector<Fork>& forks) {
  std::vector<Reach> reaches(forks.size());
  for (const Ensemble::Score& score : ensemble.scores)
    reaches[score.leaf].target = common_target(reaches[score.leaf].target, score.target);

  std::vector<bool> entered(forks.size());
  for (const int64_t root : ensemble.roots) {
    for (Ints path{root}; !path.empty();) {
      const Fork& fork = forks[path.back()];
      Reach& reach = reaches[path.back()];
      entered[path.back()] = true;
      if (fork.is_leaf()) {
        reach.depth = 0;
      } else if (const Reach low = reaches[fork.low], high = reaches[fork.high]; std::min(low.depth, high.depth) >= 0) {
        reach = {1 + std::max(low.depth, high.depth), common_target(low.target, high.target),
                 1 + low.nodes + high.nodes};
      } else {
        const int64_t child = low.depth == none ? fork.low : fork.high;
        if (entered[child]) fail("the nodes of a tree lead in a circle");
        path.push_back(child);
        continue;
      }
      path.pop_back();
    }
  }
  return reaches;
}

/// The trees in the order of the kernel's roots.
struct TreeGroups {
  Ints roots;
  Ints groups;
  int64_t group_size = 1;
};

/// Trees of like depth go together. `idle` is a leaf without scores, which fills a target's last group.
TreeGroups group_trees(const Ints& roots, const std::vector<Reach>& reaches, bool by_target, int64_t idle) {
  std::map<int64_t, Ints> trees;
  for (const int64_t root : roots) {
    if (reaches[root].target != none) trees[by_target ? reaches[root].target : 0].push_back(root);
  }
  if (trees.empty()) trees[0] = {idle};

  TreeGroups grouped;
  for (const auto& [target, members] : trees) {
    const int64_t count = std::ssize(members);
    grouped.group_size =
        std::max<int64_t>(grouped.group_size, detail::ceil_div(count, detail::ceil_div(count, largest_group)));
  }
  for (auto& [target, members] : trees) {
    std::stable_sort(members.begin(), members.end(),
                     [&](int64_t a, int64_t b) { return reaches[a].depth > reaches[b].depth; });
    members.resize(detail::round_up(std::ssize(members), grouped.group_size), idle);
    for (size_t first = 0; first < members.size(); first += grouped.group_size)
      grouped.groups.insert(grouped.groups.end(), {std::max<int64_t>(reaches[members[first]].depth, 0), target});
    grouped.roots.insert(grouped.roots.end(), members.begin(), members.end());
  }
  return grouped;
}

/// Gives each leaf what it has in place of a threshold, and returns the table of scores. Equal leaves share a row.
Tensor fill_leaves(std::vector<Fork>& forks, const Ensemble& ensemble, int64_t width, DType dtype) {
  using Combine = Ensemble::Combine;
  std::vector<Ensemble::Score> scores = ensemble.scores;
  std::stable_sort(scores.begin(), scores.end(), [](const auto& a, const auto& b) { return a.leaf < b.leaf; });
  const double identity = ensemble.combine == Combine::sum   ? 0
                          : ensemble.combine == Combine::min ? HUGE_VAL
                                                             : -HUGE_VAL;

  std::vector<double> table;
  std::unordered_map<std::string, uint64_t> rows;
  std::vector<double> row;
  auto next = scores.begin();
  for (int64_t leaf = 0; leaf < std::ssize(forks); ++leaf) {
    if (!forks[leaf].is_leaf()) continue;
    if (width > limits::table_entries + std::ssize(scores) - std::ssize(table))
      fail("with {} targets, its leaves have more unlisted scores than the limit of {}", width, limits::table_entries);
    row.assign(width, identity);
    for (; next != scores.end() && next->leaf <= leaf; ++next) {
      if (next->leaf < leaf) continue;
      double& total = row[width == 1 ? 0 : next->target];
      total = ensemble.combine == Combine::sum   ? total + next->value
              : ensemble.combine == Combine::min ? std::min(total, next->value)
                                                 : std::max(total, next->value);
    }
    if (width == 1) {
      forks[leaf].threshold =
          dtype == DType::f64 ? std::bit_cast<uint64_t>(row[0]) : std::bit_cast<uint32_t>(static_cast<float>(row[0]));
      continue;
    }
    const std::string bytes(reinterpret_cast<const char*>(row.data()), row.size() * sizeof(double));
    const auto [known, is_new] = rows.try_emplace(bytes, table.size());
    if (is_new) table.insert(table.end(), row.begin(), row.end());
    forks[leaf].threshold = known->second;
  }
  return Tensor::of_reals(table, dtype);
}

/// The fork at each place of the table, and for each fork the place of its children, which are neighbours.
struct Placement {
  Ints forks;
  Ints children;
};

/// Group by group and level by level, so that what is read at one time lies together.
Placement place_forks(const std::vector<Fork>& forks, const TreeGroups& grouped) {
  Placement placement{grouped.roots, Ints(forks.size(), none)};
  const auto add_children = [&](int64_t fork) {
    if (forks[fork].is_leaf() || placement.children[fork] != none) return;
    placement.children[fork] = std::ssize(placement.forks);
    placement.forks.insert(placement.forks.end(), {forks[fork].low, forks[fork].high});
  };
  for (size_t first = 0; first < grouped.roots.size(); first += grouped.group_size) {
    size_t next = placement.forks.size();
    for (int64_t tree = 0; tree < grouped.group_size; ++tree) add_children(grouped.roots[first + tree]);
    for (; next < placement.forks.size(); ++next) add_children(placement.forks[next]);
  }
  return placement;
}

/// Visiting a node for a block of rows costs about as much as three steps of a single row.
std::optional<int64_t> rows_to_sweep(const TreeGroups& grouped, const std::vector<Reach>& reaches) {
  double steps = 1;
  double visits = 0;
  for (size_t tree = 0; tree < grouped.roots.size(); ++tree) {
    const int64_t depth = grouped.groups[tree / grouped.group_size * 2];
    if (depth > deepest_sweep) return std::nullopt;
    steps += static_cast<double>(depth + 1);
    visits += reaches[grouped.roots[tree]].nodes;
  }
  return static_cast<int64_t>(3 * visits / steps) + 2;
}

void check_references(const Ensemble& ensemble, int64_t features) {
  const int64_t count = std::ssize(ensemble.nodes);
  for (const Ensemble::Node& node : ensemble.nodes) {
    if (node.test == Test::leaf) continue;
    if (node.feature < 0 || node.feature >= features)
      fail("a tree tests feature {}, but the input has {} features", node.feature, features);
    if (std::min(node.if_true, node.if_false) < 0 || std::max(node.if_true, node.if_false) >= count)
      fail("a node of the trees has a child that does not exist");
  }
  if (ensemble.targets < 1) fail("the trees have {} targets", ensemble.targets);
  for (const int64_t root : ensemble.roots) {
    if (root < 0 || root >= count) fail("the root {} of a tree does not exist", root);
  }
  for (const Ensemble::Score& score : ensemble.scores) {
    if (score.target < 0 || score.target >= ensemble.targets)
      fail("a leaf has a score for target {}, but there are {} targets", score.target, ensemble.targets);
  }
}

} // namespace

std::optional<ForestTables> forest_tables(const Ensemble& ensemble, int64_t features, DType dtype) {
  check_references(ensemble, features);
  std::vector<Fork> forks = make_forks(ensemble, dtype);
  forks.emplace_back();
  const std::vector<Reach> reaches = find_reaches(ensemble, forks);
  const bool by_target = std::none_of(ensemble.roots.begin(), ensemble.roots.end(),
                                      [&](int64_t root) { return reaches[root].target == several; });
  const TreeGroups grouped = group_trees(ensemble.roots, reaches, by_target, std::ssize(forks) - 1);
  const Placement placement = place_forks(forks, grouped);

  std::map<int64_t, int64_t> column_of;
  for (const int64_t fork : placement.forks) {
    if (!forks[fork].is_leaf()) column_of.try_emplace(forks[fork].source);
  }
  Ints sources;
  for (auto& [source, column] : column_of) {
    column = std::ssize(sources);
    sources.push_back(source);
  }

  ForestTables tables;
  const int64_t spare_bits = bit_size(dtype) - static_cast<int64_t>(std::bit_width(placement.forks.size()));
  tables.column_bits = static_cast<int64_t>(std::bit_width(sources.size()));
  if (tables.column_bits > spare_bits) return std::nullopt;
  // Whole bytes come out of a register without a mask.
  if (const int64_t whole = detail::round_up(tables.column_bits, 8); whole <= spare_bits) tables.column_bits = whole;
  tables.group_size = grouped.group_size;
  tables.rows_to_sweep = rows_to_sweep(grouped, reaches);
  tables.leaf_width = by_target ? 1 : ensemble.targets;
  tables.leaves = fill_leaves(forks, ensemble, tables.leaf_width, dtype);
  tables.columns = Tensor::of_integers(sources, DType::u32);
  tables.groups = Tensor::of_integers(grouped.groups, DType::u32).reshaped({std::ssize(grouped.groups) / 2, 2});

  tables.nodes = Tensor(dtype == DType::f64 ? DType::u64 : DType::u32, {std::ssize(placement.forks), 2});
  for (int64_t place = 0; place < std::ssize(placement.forks); ++place) {
    const Fork& fork = forks[placement.forks[place]];
    const int64_t child = fork.is_leaf() ? place : placement.children[placement.forks[place]];
    const int64_t column = fork.is_leaf() ? std::ssize(sources) : column_of[fork.source];
    tables.nodes.set_integer(2 * place, static_cast<int64_t>(fork.threshold));
    tables.nodes.set_integer(2 * place + 1, (child << tables.column_bits) + column);
  }
  return tables;
}

} // namespace ingot::translator
