// The product of a mixture of experts, in which each token chooses among the matrices.
#include "frontend/onnx/ops/control/loop_builder.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/scatter.hpp"
#include "ops/indexing/selection.hpp"

namespace ingot::translator {
namespace {

/// Both ways to multiply give [selections, columns], and compute only the products that are asked for.
struct Routing {
  Value tokens;   ///< [tokens, depth]
  Value matrices; ///< [groups, depth, columns]
  Value token_of; ///< [selections]
  Value group_of; ///< [selections]

  Value product(Graph& body, Value token_numbers, const Dim& group) const {
    return matmul(gather(body.capture(tokens), token_numbers, 0),
                  squeeze(slice(body.capture(matrices), 0, group, 1), {0}));
  }
};

Value selection_by_selection(const Call& c, const Routing& routing) {
  const auto step = [&](Graph& body, const Dim& selection, const Data& /*carried*/) {
    const auto entry = [&](Value list) { return slice(body.capture(list), 0, selection, 1); };
    const int64_t last = routing.matrices.dim(0).upper() - 1;
    const Dim group = measure(entry(routing.group_of), 0, last, "group", Status::index_out_of_range);
    return LoopResults{{}, {squeeze(routing.product(body, entry(routing.token_of), group), {0})}};
  };
  return build_loop(c, {c.graph(), routing.group_of.dim(0), {}, {}}, step).collected[0].parts[0];
}

/// Reads each matrix once.
Value group_by_group(const Call& c, const Routing& routing) {
  const Dim& selections = routing.group_of.dim(0);
  const auto step = [&](Graph& body, const Dim& group, const Data& carried) {
    const Counted found = nonzero(equal(body.capture(routing.group_of), size_scalar(body, group)), selections.upper());
    const Value members = slice(found.buffer, 0, 0, measure(found.count, 0, selections.upper(), "members"));
    const Value products = routing.product(body, gather(body.capture(routing.token_of), members, 0), group);
    return LoopResults{{scatter(carried[0].parts[0], members, products, 0)}};
  };
  const Value zeros = full(c.graph(), {selections, routing.matrices.dim(2)}, 0, routing.tokens.dtype());
  return build_loop(c, {c.graph(), routing.matrices.dim(0), {zeros}, {0}}, step).carried[0].parts[0];
}

Value grouped_matmul(Call& c) {
  if (c[0].rank() != 2 || c[1].rank() != 3 || c[2].rank() != 2)
    fail(Status::shape_mismatch, "its input, weights and group indices need 2, 3 and 2 axes");
  Graph& graph = c.graph();
  require_indices(c[2]);
  const Value matrices = c.integer("transB", 0) != 0 ? move_axis(c[1], 2, 1) : c[1];
  const Dim& groups = matrices.dim(0);
  const Value choices = cast(conform(c[2], {c[0].dim(0), c[2].dim(1)}), DType::i64);
  require_all(logical_and(choices >= 0, choices < size_scalar(graph, groups)), "a group index lies outside the weights",
              Status::index_out_of_range);

  const Dim selections = element_count(choices.shape());
  const Value token_of = expand(iota_along(graph, c[0].dim(0), 0, 2), choices.shape());
  const Routing routing{c[0], matrices, reshape(token_of, {selections}), reshape(choices, {selections})};
  const Value products = selections == 0                        ? full(graph, {0, matrices.dim(2)}, 0, c[0].dtype())
                         : selections.upper() <= groups.upper() ? selection_by_selection(c, routing)
                                                                : group_by_group(c, routing);
  const Value result = reshape(products, {choices.dim(0), choices.dim(1), matrices.dim(2)});
  return c.has_input(3) ? result + gather(conform(c[3], {groups, matrices.dim(2)}), choices, 0) : result;
}

} // namespace

void add_experts_ops(Operators& ops) { ops.add("GroupedMatMul", since(29), grouped_matmul); }

} // namespace ingot::translator
