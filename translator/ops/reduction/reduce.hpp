#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

enum class Fold : uint8_t { sum, mean, sum_of_squares, product, max, min };

/// Whether the reduction axes stay in the result, with extent 1.
enum class KeepDims : uint8_t { no, yes };
/// Which of equal extremes wins.
enum class Tie : uint8_t { first, last };

std::string_view to_string(Fold fold);

/// Folds `axes`, which stay with extent 1. Integers wrap, and their mean is truncated. An empty slice gives the fold's
/// identity, and max and min pass a NaN on.
struct Reduce final : Primitive {
  Fold fold;
  Ints axes; ///< Sorted.

  Reduce(Fold how, Ints along) : fold(how), axes(std::move(along)) {}
  std::string_view name() const override { return "reduce"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  PrimitivePtr permuted(const Ints& order) const override;
  bool accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
  bool accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
};

/// The int64 position of the max or min along `axis`, which stays with extent 1. NaN is more extreme than any number.
struct ArgReduce final : Primitive {
  Fold fold;
  int64_t axis;
  Tie tie;

  ArgReduce(Fold how, int64_t along, Tie winner) : fold(how), axis(along), tie(winner) {}
  std::string_view name() const override { return "arg_reduce"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  PrimitivePtr permuted(const Ints& order) const override;
  bool accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
  bool accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
};

/// With no axes, nothing is folded.
Value reduce(Value x, Fold fold, const Ints& axes, KeepDims keep_dims = KeepDims::yes);
Value arg_reduce(Value x, Fold fold, int64_t axis, KeepDims keep_dims = KeepDims::yes, Tie tie = Tie::first);

} // namespace ingot::translator
