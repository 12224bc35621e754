// Exporters spell a rotary embedding as x * cos + concat(-second half, first half) * sin. With the halves swapped by a
// view, and the sign moved into the sines, it is one map.
#include "ops/dense/rotary.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/view.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

namespace {

/// The tensor of which `part` is half number `which` along the last axis.
Value halved(Value part, int64_t which) {
  const auto* cut = part.from<Slice>();
  if (cut == nullptr) return {};
  const Value whole = part.operand(0);
  Shape starts(part.rank(), 0);
  Shape doubled = part.shape();
  starts.back() = part.dim(-1) * which;
  doubled.back() = part.dim(-1) * 2;
  return cut->starts == starts && cut->steps == Shape(part.rank(), 1) && whole.shape() == doubled ? whole : Value{};
}

/// The x of concat(-second half of x, first half of x).
Value before_half_turn(Value turned) {
  const auto* joined = turned.from<Concat>();
  if (joined == nullptr || joined->axis + 1 != turned.rank() || turned.node->inputs.size() != 2) return {};
  const auto negated = match(turned.operand(0), MapOp::neg);
  const Value x = negated ? halved(negated->front().value, 1) : Value{};
  return x && x == halved(turned.operand(1), 0) ? x : Value{};
}

Value rebuild_rotation(Value sum) {
  if (sum.dtype() != DType::f32 || sum.rank() == 0 || !sum.dim(-1).is_constant()) return {};
  const auto spans_the_head = [&](const Operand& table) { return table.value && table.value.dim(-1) == sum.dim(-1); };
  for (const auto& [straight, crossed] : match_either_way(sum, MapOp::add)) {
    for (const auto& [turned, sines] : match_either_way(crossed, MapOp::mul)) {
      const Value x = turned.value && spans_the_head(sines) ? before_half_turn(turned.value) : Value{};
      if (!x || x.shape() != sum.shape()) continue;
      for (const auto& [same, cosines] : match_either_way(straight, MapOp::mul)) {
        if (same.value != x || !spans_the_head(cosines)) continue;
        return reshape(rotate_halves(in_halves(x), in_halves(cosines.value), in_halves(sines.value)), sum.shape());
      }
    }
  }
  return {};
}

} // namespace

bool rebuild_rotary(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(rebuild_rotation)); }

} // namespace ingot::translator
