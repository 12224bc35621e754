// Reduces every kind of test to `key > threshold`, and lays the trees out for the kernel.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "ingot/kernels/forest.hpp"
#include "ir/primitives/forest.hpp"

namespace ingot::translator {
namespace {

using Test = Ensemble::Test;

constexpr int64_t none = -1;
constexpr int64_t several = -2;
/// As many places as a 64-bit processor can keep in registers.
constexpr int64_t most_abreast = 8;

struct Fork {
  uint64_t threshold = 0;
  int64_t source = none; ///< As in the kernel's `columns`; none for a leaf.
  int64_t low = none;
  int64_t high = none;

  bool is_leaf() const { return source == none; }
};

/// Makes a fork for each node, at the node's position, and more after those for the tests of membership.
class ForkMaker {
public:
  ForkMaker(const Ensemble& ensemble, int64_t features, DType dtype) : wide_(dtype == DType::f64) {
    const int64_t count = std::ssize(ensemble.nodes);
    forks.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      const Ensemble::Node& node = ensemble.nodes[i];
      if (node.test == Test::leaf) continue;
      if (node.feature < 0 || node.feature >= features)
        fail("a tree tests feature {}, but the input has {} features", node.feature, features);
      if (std::min(node.if_true, node.if_false) < 0 || std::max(node.if_true, node.if_false) >= count)
        fail("node {} of the trees has a child that does not exist", i);
      const Fork fork = node.test == Test::member ? membership(node, ensemble.members.at(i)) : comparison(node);
      forks[i] = fork;
    }
  }

  std::vector<Fork> forks;

private:
  /// The key of the largest number that is at most `bound`.
  uint64_t key_at_most(double bound) const {
    if (wide_) return detail::ordered_key<uint64_t>(bound);
    const auto nearest = static_cast<float>(bound);
    return detail::ordered_key<uint32_t>(nearest) - (nearest > bound ? 1 : 0);
  }
  uint64_t key_below(double bound) const {
    return key_at_most(bound) - (wide_ || static_cast<float>(bound) == bound ? 1 : 0);
  }

  int64_t add(const Fork& fork) {
    forks.push_back(fork);
    return std::ssize(forks) - 1;
  }

  Fork comparison(Ensemble::Node node) {
    if (node.test == Test::not_equal) {
      std::swap(node.if_true, node.if_false);
      node.missing_passes = false;
    }
    if (node.test >= Test::equal) return membership(node, {node.threshold});
    if (std::isnan(node.threshold)) return membership(node, {});

    const bool low_passes = node.test == Test::less_equal || node.test == Test::less;
    const bool equal_is_low = node.test == Test::less_equal || node.test == Test::greater;
    return {.threshold = equal_is_low ? key_at_most(node.threshold) : key_below(node.threshold),
            .source = 2 * node.feature + (low_passes != node.missing_passes ? 1 : 0),
            .low = low_passes ? node.if_true : node.if_false,
            .high = low_passes ? node.if_false : node.if_true};
  }

  Fork membership(const Ensemble::Node& node, std::vector<double> members) {
    std::erase_if(members, [](double member) { return std::isnan(member); });
    std::sort(members.begin(), members.end());
    members.erase(std::unique(members.begin(), members.end()), members.end());
    std::vector<uint64_t> cuts;
    for (const double member : members) cuts.insert(cuts.end(), {key_below(member), key_at_most(member)});

    const int64_t search = search_between(node, cuts, 0, cuts.size());
    if (!node.missing_passes && !cuts.empty()) return forks[search];
    return {key_at_most(HUGE_VAL), 2 * node.feature + 1, search, node.missing_passes ? node.if_true : node.if_false};
  }

  /// The cuts part the keys into stretches, of which every second is a member. A NaN falls into the first.
  int64_t search_between(const Ensemble::Node& node, const std::vector<uint64_t>& cuts, size_t first, size_t last) {
    if (first == last) return first % 2 == 1 ? node.if_true : node.if_false;
    const size_t middle = (first + last) / 2;
    return add({cuts[middle], 2 * node.feature, search_between(node, cuts, first, middle),
                search_between(node, cuts, middle + 1, last)});
  }

  bool wide_;
};

/// What lies below a fork.
struct Reach {
  int64_t depth = none;
  int64_t target = none; ///< The only one that its leaves give a score, or none, or several.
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
        reach = {1 + std::max(low.depth, high.depth), common_target(low.target, high.target)};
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
struct Lineup {
  Ints roots;
  Ints teams;
  int64_t abreast = 1;
};

/// Trees of like depth go together. `idle` is a leaf without scores, which fills a target's last team.
Lineup line_up(const Ints& roots, const std::vector<Reach>& reaches, bool by_target, int64_t idle) {
  std::map<int64_t, Ints> trees;
  for (const int64_t root : roots) {
    if (reaches[root].target != none) trees[by_target ? reaches[root].target : 0].push_back(root);
  }
  if (trees.empty()) trees[0] = {idle};

  Lineup lineup;
  for (const auto& [target, members] : trees) {
    const int64_t count = std::ssize(members);
    lineup.abreast = std::max<int64_t>(lineup.abreast, detail::ceil_div(count, detail::ceil_div(count, most_abreast)));
  }
  for (auto& [target, members] : trees) {
    std::stable_sort(members.begin(), members.end(),
                     [&](int64_t a, int64_t b) { return reaches[a].depth > reaches[b].depth; });
    members.resize(detail::round_up(std::ssize(members), lineup.abreast), idle);
    for (size_t first = 0; first < members.size(); first += lineup.abreast)
      lineup.teams.insert(lineup.teams.end(), {std::max<int64_t>(reaches[members[first]].depth, 0), target});
    lineup.roots.insert(lineup.roots.end(), members.begin(), members.end());
  }
  return lineup;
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

/// Team by team and level by level, so that what is read at one time lies together.
Placement place_forks(const std::vector<Fork>& forks, const Lineup& lineup) {
  Placement placement{lineup.roots, Ints(forks.size(), none)};
  const auto add_children = [&](int64_t fork) {
    if (forks[fork].is_leaf() || placement.children[fork] != none) return;
    placement.children[fork] = std::ssize(placement.forks);
    placement.forks.insert(placement.forks.end(), {forks[fork].low, forks[fork].high});
  };
  for (size_t first = 0; first < lineup.roots.size(); first += lineup.abreast) {
    size_t next = placement.forks.size();
    for (int64_t tree = 0; tree < lineup.abreast; ++tree) add_children(lineup.roots[first + tree]);
    for (; next < placement.forks.size(); ++next) add_children(placement.forks[next]);
  }
  return placement;
}

void check_references(const Ensemble& ensemble) {
  const int64_t count = std::ssize(ensemble.nodes);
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
  check_references(ensemble);
  std::vector<Fork> forks = ForkMaker(ensemble, features, dtype).forks;
  forks.emplace_back();
  const std::vector<Reach> reaches = find_reaches(ensemble, forks);
  const bool by_target = std::none_of(ensemble.roots.begin(), ensemble.roots.end(),
                                      [&](int64_t root) { return reaches[root].target == several; });
  const Lineup lineup = line_up(ensemble.roots, reaches, by_target, std::ssize(forks) - 1);
  const Placement placement = place_forks(forks, lineup);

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
  tables.abreast = lineup.abreast;
  tables.leaf_width = by_target ? 1 : ensemble.targets;
  tables.leaves = fill_leaves(forks, ensemble, tables.leaf_width, dtype);
  tables.columns = Tensor::of_integers(sources, DType::u32);
  tables.teams = Tensor::of_integers(lineup.teams, DType::u32).reshaped({std::ssize(lineup.teams) / 2, 2});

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
