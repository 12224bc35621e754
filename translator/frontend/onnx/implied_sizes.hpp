// Sizes of inputs that follow from others, and so need no flag: by a name such as "past + new", or by the graph.
//
// To learn from the graph, a trial import gives each size that is open a stand-in, and notes what the nodes ask of it.
#pragma once

#include <set>
#include <span>

#include "ir/graph.hpp"

namespace ingot::translator {

/// A constant plus multiples of named sizes.
struct SizeFormula {
  int64_t constant = 0;
  std::map<std::string, int64_t> factors{};

  /// Nothing for a size with products or divisions of others.
  static std::optional<SizeFormula> of(const Dim& size);
  /// For the name of a dimension. Nothing if it is a plain name, or no formula of this kind.
  static std::optional<SizeFormula> parse(const std::string& name);
};

/// Ends a trial that has nothing left to learn.
struct AllSizesImplied {};

class ImpliedSizes {
public:
  bool is_trial = false;
  std::map<std::string, SizeFormula> formulas;

  /// For a trial. A stand-in is never 1, so that broadcasting ties it to other sizes.
  Dim stand_in(const std::string& name);
  bool has_stand_ins() const { return !open_.empty() || (is_trial && !formulas.empty()); }

  /// Notes that a run needs both to be equal.
  void equate(const Dim& a, const Dim& b);
  void learn_from(std::span<const std::unique_ptr<Node>> nodes);

private:
  bool solve(const Dim& unknown, const Dim& value);

  std::set<std::string> open_;
};

} // namespace ingot::translator
