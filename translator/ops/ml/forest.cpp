#include "ops/ml/forest.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/builder.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

using Combine = Ensemble::Combine;

/// The most rows that swept_forest takes at once.
constexpr int64_t swept_block = 64;
/// Beyond this, the scores of a block are far too many for the registers.
constexpr int64_t widest_swept_leaf = 10;

double identity_of(Combine combine) {
  return combine == Combine::sum ? 0 : combine == Combine::min ? HUGE_VAL : -HUGE_VAL;
}

bool passes_test(const Ensemble& ensemble, int64_t position, double x) {
  using enum Ensemble::Test;
  const Ensemble::Node& node = ensemble.nodes[position];
  if (std::isnan(x) && node.missing_passes) return true;
  switch (node.test) {
  case less_equal: return x <= node.threshold;
  case less: return x < node.threshold;
  case greater_equal: return x >= node.threshold;
  case greater: return x > node.threshold;
  case equal: return x == node.threshold;
  case not_equal: return x != node.threshold;
  default: return std::ranges::count(ensemble.members.at(position), x) > 0;
  }
}

/// Walks the model's own trees, and so also judges the kernel's tables. The scores must be sorted by leaf.
void evaluate_forest(Evaluation& e, const Ensemble& ensemble) {
  const Tensor& x = e.inputs[0];
  for (int64_t row = 0; row < x.sizes()[0]; ++row) {
    std::vector<double> totals(ensemble.targets, identity_of(ensemble.combine));
    for (int64_t at : ensemble.roots) {
      while (ensemble.nodes[at].test != Ensemble::Test::leaf) {
        const Ensemble::Node& node = ensemble.nodes[at];
        at = passes_test(ensemble, at, x.real(row * x.sizes()[1] + node.feature)) ? node.if_true : node.if_false;
      }
      for (const Ensemble::Score& score : std::ranges::equal_range(ensemble.scores, at, {}, &Ensemble::Score::leaf)) {
        double& total = totals[score.target];
        total = ensemble.combine == Combine::sum   ? total + score.value
                : ensemble.combine == Combine::min ? std::min(total, score.value)
                                                   : std::max(total, score.value);
      }
    }
    for (int64_t i = 0; i < ensemble.targets; ++i) e.outputs[0].set_real(row * ensemble.targets + i, totals[i]);
  }
}

} // namespace

Value forest(Value x, const Ensemble& ensemble) {
  const std::optional<ForestTables> tables = forest_tables(ensemble, x.dim(1).lower(), x.dtype());
  if (!tables) return cast(forest(cast(x, DType::f64), ensemble), x.dtype());

  constexpr std::array aggregates{"sum", "min", "max"};
  const Combine combine = ensemble.combine;
  const auto trees = std::make_shared<Ensemble>(ensemble);
  std::ranges::stable_sort(trees->scores, {}, &Ensemble::Score::leaf);
  Graph& graph = x.graph();
  const bool sweeps = x.dtype() == DType::f32 && combine == Combine::sum && tables->leaf_width <= widest_swept_leaf &&
                      tables->rows_to_sweep && *tables->rows_to_sweep <= std::min(x.dim(0).upper(), swept_block);
  const int64_t rows = sweeps ? (x.dim(0).upper() + swept_block - 1) / swept_block * swept_block : x.dim(0).upper();
  Operation operation{.name = sweeps ? "swept_forest" : "forest",
                      .results = {{x.dtype(), {x.dim(0), ensemble.targets}}},
                      .evaluator = [trees](Evaluation& e) { evaluate_forest(e, *trees); },
                      .attributes = {{"dtype", x.dtype()},
                                     {"aggregate", aggregates.at(static_cast<size_t>(combine))},
                                     {"group_size", tables->group_size},
                                     {"leaf_width", tables->leaf_width},
                                     {"column_bits", tables->column_bits}},
                      .scratch = max_bytes({x.dtype(), {rows, tables->columns.count() + 1}})};
  if (sweeps) operation.attributes.push_back({"least_rows", *tables->rows_to_sweep});
  const Value scores =
      add_operation(std::move(operation), {x, graph.add_constant(tables->columns), graph.add_constant(tables->groups),
                                           graph.add_constant(tables->nodes), graph.add_constant(tables->leaves)})[0];
  return combine == Combine::sum ? scores : where(equal(scores, identity_of(combine)), 0, scores);
}

} // namespace ingot::translator
