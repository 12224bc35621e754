// A language model's table of embeddings is often the transpose of its last product's weights. Looked up in the packed
// weights, it is stored once.

#include "ir/limits.hpp"
#include "ir/lineage.hpp"
#include "lower/layers/dense.hpp"
#include "ops/indexing/gather.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {

namespace {

bool is_float_matrix(Value x) { return x.constant() != nullptr && x.dtype() == DType::f32 && x.rank() == 2; }

bool is_transpose_of(const Tensor& table, const Tensor& weights) {
  const int64_t rows = table.sizes()[0];
  const int64_t depth = table.sizes()[1];
  if (weights.sizes() != Ints{depth, rows}) return false;
  const std::span<const uint32_t> by_row = table.elements<uint32_t>();
  const std::span<const uint32_t> by_column = weights.elements<uint32_t>();
  for (int64_t first = 0; first < rows; first += panel_width) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t row = first; row < std::min(first + panel_width, rows); ++row) {
        if (by_row[row * depth + k] != by_column[k * rows + row]) return false;
      }
    }
  }
  return true;
}

/// Where a matrix's elements lie, which the arms of a branch may share, and its shape.
using Address = std::pair<const std::byte*, Ints>;

Address address_of(Value matrix) { return {matrix.constant()->bytes(), matrix.constant()->sizes()}; }

struct Matrices {
  using ByAddress = std::map<Address, Tensor>;
  ByAddress tables;
  ByAddress weights;

  ByAddress& of(Value reader) { return reader.from<Gather>() != nullptr ? tables : weights; }
};

/// The constant that `x` looks up rows in or multiplies by, if that is large enough to matter.
Value matrix_of(Value x) {
  constexpr int64_t least_rows = 256;
  const auto* lookup = x.from<Gather>();
  const bool is_lookup = lookup != nullptr && lookup->axis == 0;
  if (!is_lookup && x.from<MatMul>() == nullptr) return {};
  const Value matrix = x.operand(is_lookup ? 0 : 1);
  return is_float_matrix(matrix) && 2 * max_bytes(matrix.type()) <= limits::folded_bytes &&
                 matrix.dim(is_lookup ? 0 : 1).value() >= least_rows
             ? matrix
             : Value{};
}

void collect_matrices(const Graph& graph, Matrices& found) {
  for (const auto& node : graph.nodes()) {
    for (const Graph* body : node->primitive->bodies()) collect_matrices(*body, found);
    if (const Value matrix = matrix_of(node->output()))
      found.of(node->output()).emplace(address_of(matrix), *matrix.constant());
  }
}

/// For each matrix that is tied to another, the panels that stand for both.
Matrices tied_panels(const Graph& graph) {
  Matrices all;
  collect_matrices(graph, all);
  Matrices tied;
  for (const auto& [address, table] : all.tables) {
    for (const auto& [other, weights] : all.weights) {
      if (!is_transpose_of(table, weights)) continue;
      Graph scratch;
      scratch.folding_allowance = graph.folding_allowance;
      if (!tied.tables.contains(address))
        tied.tables[address] = *Panels{table.sizes()[0]}.pack(scratch.add_constant(weights)).constant();
      tied.weights[other] = tied.tables[address];
    }
  }
  return tied;
}

} // namespace

bool share_embeddings(Graph& graph, const Options& options) {
  if (!target_of(options).knows_weights) return false;
  Matrices tied = tied_panels(graph);
  return !tied.tables.empty() &&
         rewrite(graph, value_rule([&](Value x) {
                   const Value matrix = matrix_of(x);
                   if (!matrix || !tied.of(x).contains(address_of(matrix))) return Value{};
                   const Value panels =
                       add_constant(x.graph(), tied.of(x).at(address_of(matrix)), 0, stored_type(matrix));
                   const auto* product = x.from<MatMul>();
                   if (product == nullptr)
                     return x.graph().add(PanelGather({matrix.dim(0).value()}), {x.operand(1), panels})[0];
                   Values inputs = x.node->inputs;
                   inputs[1] = panels;
                   return x.graph().add(PanelMatMul(*product, {matrix.dim(1).value()}), inputs)[0];
                 }));
}

} // namespace ingot::translator
