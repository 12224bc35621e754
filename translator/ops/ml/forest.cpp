#include "ops/ml/forest.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ingot/kernels/ml/forest.hpp"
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

/// One tree after the other, and each only as far as its leaf.
template <class T, class Key>
void walk_trees(const ForestTables& tables, Combine combine, const T* features, std::span<T> scores) {
  const auto nodes = tables.nodes.elements<Key>();
  const auto columns = tables.columns.elements<uint32_t>();
  std::fill(scores.begin(), scores.end(), static_cast<T>(identity_of(combine)));

  for (int64_t tree = 0; tree < tables.teams.sizes()[0] * tables.abreast; ++tree) {
    auto place = static_cast<size_t>(tree);
    while (nodes[2 * place + 1] >> tables.column_bits != place) {
      const Key link = nodes[2 * place + 1];
      const uint32_t source = columns[link % (Key{1} << tables.column_bits)];
      const T x = features[source / 2];
      const bool high = std::isnan(x) ? source % 2 == 1 : detail::ordered_key<Key>(x) > nodes[2 * place];
      place = (link >> tables.column_bits) + (high ? 1 : 0);
    }
    const Key leaf = nodes[2 * place];
    for (int64_t i = 0; i < tables.leaf_width; ++i) {
      const T value = tables.leaf_width == 1 ? detail::bit_cast<T>(leaf) : tables.leaves.elements<T>()[leaf + i];
      T& total = scores[tables.teams.integer(tree / tables.abreast * 2 + 1) + i];
      total = combine == Combine::sum   ? total + value
              : combine == Combine::min ? std::min(total, value)
                                        : std::max(total, value);
    }
  }
}

template <class T, class Key> void walk_rows(const ForestTables& tables, Combine combine, Evaluation& evaluation) {
  const Tensor& x = evaluation.inputs[0];
  Tensor& scores = evaluation.outputs[0];
  const int64_t targets = scores.sizes()[1];
  for (int64_t row = 0; row < x.sizes()[0]; ++row) {
    walk_trees<T, Key>(tables, combine, x.elements<T>().data() + row * x.sizes()[1],
                       scores.elements<T>().subspan(row * targets, targets));
  }
}

} // namespace

Value forest(Value x, const Ensemble& ensemble) {
  const std::optional<ForestTables> tables = forest_tables(ensemble, x.dim(1).lower(), x.dtype());
  if (!tables) return cast(forest(cast(x, DType::f64), ensemble), x.dtype());

  constexpr std::array aggregates{"sum", "min", "max"};
  const Combine combine = ensemble.combine;
  const auto walk = x.dtype() == DType::f32 ? walk_rows<float, uint32_t> : walk_rows<double, uint64_t>;
  Graph& graph = x.graph();
  const bool sweeps = x.dtype() == DType::f32 && combine == Combine::sum && tables->leaf_width <= widest_swept_leaf &&
                      tables->rows_to_sweep && *tables->rows_to_sweep <= std::min(x.dim(0).upper(), swept_block);
  const int64_t rows = detail::round_up(x.dim(0).upper(), sweeps ? swept_block : 1);
  Operation operation{
      .name = sweeps ? "swept_forest" : "forest",
      .results = {{x.dtype(), {x.dim(0), ensemble.targets}}},
      .evaluator = [walk, tables, combine](Evaluation& evaluation) { walk(*tables, combine, evaluation); },
      .attributes = {{"dtype", x.dtype()},
                     {"aggregate", aggregates.at(static_cast<size_t>(combine))},
                     {"group_size", tables->abreast},
                     {"leaf_width", tables->leaf_width},
                     {"column_bits", tables->column_bits}},
      .scratch = max_bytes({x.dtype(), {rows, tables->columns.count() + 1}})};
  if (sweeps) operation.attributes.push_back({"least_rows", *tables->rows_to_sweep});
  const Value scores =
      add_operation(std::move(operation), {x, graph.add_constant(tables->columns), graph.add_constant(tables->teams),
                                           graph.add_constant(tables->nodes), graph.add_constant(tables->leaves)})[0];
  return combine == Combine::sum ? scores : where(equal(scores, identity_of(combine)), 0, scores);
}

} // namespace ingot::translator
