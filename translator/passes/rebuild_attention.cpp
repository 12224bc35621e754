// Turns a product, a softmax and a product into one attention, whose scores never leave the cache.
#include "ir/primitives/attention.hpp"
#include "ir/primitives/matmul.hpp"
#include "ir/primitives/softmax.hpp"
#include "ir/primitives/view.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// Adding a score to a number this low does not change it, so adding it and selecting it are the same.
bool hides(double bias) { return bias <= -1e30; }

bool is_plain_product(Value x) {
  const auto* product = x.from<MatMul>();
  return product != nullptr && x.dtype() == DType::f32 && !product->has_bias && product->packed_columns == 0 &&
         product->epilogue.empty() && x.operand(1).constant() == nullptr;
}

/// Whether `x` is a reshape that leaves the matrices alone, such as the one from [batch * heads] to [batch, heads].
bool regroups_heads(Value x) {
  return x.from<Reshape>() != nullptr && x.rank() >= 2 && x.operand(0).rank() >= 2 &&
         x.dim(-1) == x.operand(0).dim(-1) && x.dim(-2) == x.operand(0).dim(-2);
}

/// product * scale + mask, where the mask broadcasts to `shape`.
struct Scores {
  Value product;
  double scale = 1;
  Value mask{};
  Shape shape{};
};

std::optional<Scores> as_scores(Value x);

std::optional<Scores> masked_scores(const Operand& rest, Value sum, const std::function<Value()>& make_mask) {
  if (!rest.value || rest.value.shape() != sum.shape()) return std::nullopt;
  std::optional<Scores> scores = as_scores(rest.value);
  if (!scores || (scores->mask && scores->shape != sum.shape())) return std::nullopt;
  scores->mask = scores->mask ? scores->mask + make_mask() : make_mask();
  scores->shape = sum.shape();
  return scores;
}

std::optional<Scores> as_scores(Value x) {
  if (x.uses() != 1) return std::nullopt;
  if (is_plain_product(x)) return Scores{.product = x, .shape = x.shape()};
  if (regroups_heads(x)) return as_scores(x.operand(0));

  if (const Scaled scaled = without_scale(x); scaled.value != x) {
    std::optional<Scores> scores = as_scores(scaled.value);
    if (!scores || (scores->mask && (scaled.factor < 1e-3 || scaled.factor > 1))) return std::nullopt;
    scores->scale *= scaled.factor;
    if (scores->mask) scores->mask = scores->mask * scaled.factor;
    return scores;
  }
  for (const auto& terms : match_either_way(x, MapOp::add)) {
    const Operand& mask = terms.second;
    const auto make_mask = [&] { return mask.value ? mask.value : scalar(x.graph(), mask.number, DType::f32); };
    if (auto scores = masked_scores(terms.first, x, make_mask)) return scores;
  }
  if (const auto choice = match(x, MapOp::select)) {
    for (const size_t side : {1, 2}) {
      const double filler = uniform_number((*choice)[side]).value_or(0);
      if (!hides(filler)) continue;
      return masked_scores((*choice)[3 - side], x, [&] {
        const Value zero = scalar(x.graph(), 0, DType::f32);
        return side == 1 ? where(choice->front().value, filler, zero) : where(choice->front().value, zero, filler);
      });
    }
  }
  return std::nullopt;
}

/// What PyTorch's newer exports have their NaN replaced by zeros in.
Value before_nan_guard(Value x) {
  const auto choice = match(x, MapOp::select);
  if (!choice || uniform_number((*choice)[1]) != 0.0) return {};
  const auto tested = match(choice->front(), MapOp::is_nan);
  const Value guarded = choice->back().value;
  return tested && tested->front().value == guarded && guarded.shape() == x.shape() ? guarded : Value{};
}

/// The offset of a constant mask that only hides each query's future.
std::optional<int64_t> causal_offset(Value mask, const Shape& scores) {
  const Tensor* tensor = mask.constant();
  if (tensor == nullptr || mask.rank() < 2 || mask.dim(-1) != scores.back() || mask.dim(-2) != scores.end()[-2])
    return std::nullopt;
  const int64_t queries = mask.dim(-2).value();
  const int64_t keys = mask.dim(-1).value();
  int64_t offset = -1;
  while (offset + 1 < keys && tensor->real(offset + 1) == 0) ++offset;
  for (int64_t i = 0; i < tensor->count(); ++i) {
    if (i % keys <= i / keys % queries + offset ? tensor->real(i) != 0 : !hides(tensor->real(i))) return std::nullopt;
  }
  return offset >= 0 ? std::optional(offset) : std::nullopt;
}

/// Takes factors out of an operand, also from behind the views that split it into heads.
Scaled unscaled_operand(Value x) {
  if (x.from<Reshape>() == nullptr && x.from<Transpose>() == nullptr) return without_scale(x);
  const Scaled inner = unscaled_operand(x.operand(0));
  if (inner.value == x.operand(0)) return {x};
  return {x.graph().add(x.node->primitive, {inner.value})[0], inner.factor};
}

/// Matrices under the leading axes of `shape`. A single one serves all heads as it is.
Value regrouped(Value x, Shape shape) {
  if (x.rank() == 2 && shape.size() > 2) return x;
  shape.end()[-2] = x.dim(-2);
  shape.back() = x.dim(-1);
  return reshape(x, shape);
}

Value rebuild(Value result) {
  if (!is_plain_product(result)) return {};
  Value weights = result.operand(0);
  if (regroups_heads(weights) && weights.uses() == 1) weights = weights.operand(0);
  if (weights.uses() != 1) return {};
  const Value guarded = before_nan_guard(weights);
  if (guarded && guarded.uses() > 2) return {};
  if (guarded) weights = guarded;
  const auto* softmax = weights.from<Softmax>();
  if (softmax == nullptr || softmax->logarithm || softmax->axis != weights.rank() - 1) return {};
  std::optional<Scores> scores = as_scores(weights.operand(0));
  if (!scores) return {};

  const Scaled queries = unscaled_operand(scores->product.operand(0));
  const Scaled keys = unscaled_operand(scores->product.operand(1));
  AttentionOptions options{.scale = scores->scale * queries.factor * keys.factor,
                           .zeros = guarded ? ZeroFor::any_nan : ZeroFor::none};
  if (scores->mask && uniform_number(scores->mask) == 0.0) scores->mask = {};
  if (const auto offset = scores->mask ? causal_offset(scores->mask, scores->shape) : std::nullopt) {
    options.causal_offset = *offset;
    scores->mask = {};
  }
  const Shape& heads = scores->shape;
  return reshape(attention(regrouped(queries.value, heads), regrouped(move_axis(keys.value, -1, -2), heads),
                           regrouped(result.operand(1), heads), scores->mask, options),
                 result.shape());
}

} // namespace

bool rebuild_attention(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(rebuild)); }

} // namespace ingot::translator
