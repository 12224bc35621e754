#include "ops/ml/forest_forks.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ingot/kernels/ml/forest.hpp"

namespace ingot::translator {
namespace {

using Test = Ensemble::Test;

/// Converters write a test for a set of categories as a chain of tests for equality, with a copy of one subtree at
/// each.
class Chains {
public:
  explicit Chains(const Ensemble& ensemble) : nodes_(ensemble.nodes) {
    if (std::ranges::none_of(nodes_, [](const auto& node) { return node.test == Test::equal; })) return;
    for (const Ensemble::Score& score : ensemble.scores) scores_[score.leaf].emplace_back(score.target, score.value);
  }

  /// Makes `node` stand for the whole chain that starts with it, and gives the categories.
  std::vector<double> absorb(Ensemble::Node& node) {
    std::vector<double> members{node.threshold};
    for (size_t budget = nodes_.size(); budget > 0; --budget) {
      const Ensemble::Node& next = nodes_[node.if_false];
      if (next.test != Test::equal || next.feature != node.feature || !are_alike(node.if_true, next.if_true)) break;
      members.push_back(next.threshold);
      node.missing_passes = node.missing_passes || next.missing_passes;
      node.if_false = next.if_false;
    }
    return members;
  }

private:
  bool are_alike(int64_t first, int64_t second) {
    std::vector<std::pair<int64_t, int64_t>> pending{{first, second}};
    // The budget ends a circle, which is reported later.
    for (size_t budget = nodes_.size(); budget > 0 && !pending.empty(); --budget) {
      const auto [i, j] = pending.back();
      pending.pop_back();
      const Ensemble::Node& a = nodes_[i];
      const Ensemble::Node& b = nodes_[j];
      if (i == j || (a.test == Test::leaf && b.test == Test::leaf && scores_[i] == scores_[j])) continue;
      if (a.test >= Test::member || std::tie(a.test, a.feature, a.threshold, a.missing_passes) !=
                                        std::tie(b.test, b.feature, b.threshold, b.missing_passes)) {
        return false;
      }
      pending.insert(pending.end(), {{a.if_true, b.if_true}, {a.if_false, b.if_false}});
    }
    return pending.empty();
  }

  const std::vector<Ensemble::Node>& nodes_;
  std::unordered_map<int64_t, std::vector<std::pair<int64_t, double>>> scores_;
};

class ForkMaker {
public:
  ForkMaker(const Ensemble& ensemble, DType dtype) : forks(ensemble.nodes.size()), wide_(dtype == DType::f64) {
    Chains chains(ensemble);
    for (Ints pending = ensemble.roots; !pending.empty();) {
      const int64_t i = pending.back();
      pending.pop_back();
      Ensemble::Node node = ensemble.nodes[i];
      if (node.test == Test::leaf || !forks[i].is_leaf()) continue;
      const std::vector<double> members = node.test == Test::equal    ? chains.absorb(node)
                                          : node.test == Test::member ? ensemble.members.at(i)
                                                                      : std::vector<double>{};
      const Fork fork =
          node.test == Test::equal || node.test == Test::member ? membership(node, members) : comparison(node);
      forks[i] = fork;
      pending.insert(pending.end(), {node.if_true, node.if_false});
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
      return membership(node, {node.threshold});
    }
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

} // namespace

std::vector<Fork> make_forks(const Ensemble& ensemble, DType dtype) { return ForkMaker(ensemble, dtype).forks; }

} // namespace ingot::translator
