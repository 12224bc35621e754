// Turns a product, a softmax and a product into one attention, whose scores never leave the cache.
#include <algorithm>

#include "ir/lineage.hpp"
#include "ops/dense/attention.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/indexing/view.hpp"
#include "ops/reduction/softmax.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// Beside any ordinary score, one this low gets no weight.
bool hides(double bias) { return bias <= -1e30; }

bool is_plain_product(Value x) {
  const auto* product = x.from<MatMul>();
  return product != nullptr && x.dtype() == DType::f32 && !product->has_bias && product->epilogue.empty();
}

Value flip(Value matrices) { return move_axis(matrices, -1, -2); }

Shape flip(Shape shape) {
  std::swap(shape.back(), shape.end()[-2]);
  return shape;
}

/// The same matrices as another tensor, under other leading axes and perhaps transposed.
struct Source {
  Value value;
  bool flipped = false;
  bool shared = false; ///< Whether something else reads them on the way.
};

/// Looks back through the reshapes and transposes that Einsum and the exporters put around products.
std::optional<Source> source_of(Value x) {
  Source source{x, false, x.uses() > 1};
  Values views;
  for (; is_rearranged(source.value); source.value = source.value.operand(0)) {
    views.insert(views.begin(), source.value);
    source.shared = source.shared || source.value.operand(0).uses() > 1;
  }
  if (source.value.rank() < 2 || x.rank() < 2) return std::nullopt;
  const Layout dense = Layout::dense(source.value.shape());
  std::optional<Layout> layout = dense;
  for (const Value view : views) layout = layout ? view.from<ViewPrimitive>()->apply(*layout) : std::nullopt;
  if (!layout) return std::nullopt;

  const auto holds_the_matrices = [&](const Layout& seen) {
    return seen.is_dense() && std::equal(seen.shape.end() - 2, seen.shape.end(), dense.shape.end() - 2);
  };
  if (holds_the_matrices(*layout)) return source;
  source.flipped = true;
  return holds_the_matrices({flip(layout->shape), flip(layout->strides), 0}) ? std::optional(source) : std::nullopt;
}

/// (product, or its transpose) * scale under masks that have the rank of `shape` and broadcast to it.
struct Scores {
  Value product;
  bool flipped = false;
  double scale = 1;
  Masks masks{};
  Shape shape{};

  bool is_masked() const { return masks.bias || masks.cover; }
};

Masks each_mask(const Masks& masks, const std::function<Value(Value)>& change) {
  return {masks.bias ? change(masks.bias) : Value{}, masks.cover ? change(masks.cover) : Value{}};
}

/// The masks of scores whose leading axes are split or joined, unless one would have to be repeated for it.
std::optional<Masks> regrouped(const Masks& masks, const Shape& from, const Shape& to) {
  if (from == to) return masks;
  const Masks changed = each_mask(masks, [&](Value mask) { return reshape_broadcast(mask, from, to); });
  return (changed.bias || !masks.bias) && (changed.cover || !masks.cover) ? std::optional(changed) : std::nullopt;
}

std::optional<Scores> flip_if(bool needed, std::optional<Scores> scores) {
  if (!needed || !scores) return scores;
  return Scores{scores->product, !scores->flipped, scores->scale,
                each_mask(scores->masks, [](Value mask) { return flip(mask); }), flip(scores->shape)};
}

std::optional<Scores> as_scores(Value x);

/// The scores that a further mask turns into `masked`.
std::optional<Scores> scores_before(const Operand& rest, Value masked) {
  if (!rest.value || rest.value.shape() != masked.shape()) return std::nullopt;
  std::optional<Scores> scores = as_scores(rest.value);
  // Shifted windows get their mask under an axis of their own, after the bias of each head.
  const std::optional<Masks> masks = scores ? regrouped(scores->masks, scores->shape, masked.shape()) : std::nullopt;
  if (!masks) return std::nullopt;
  scores->masks = *masks;
  scores->shape = masked.shape();
  return scores;
}

std::optional<Scores> with_bias(const Operand& rest, const Operand& added, Value sum) {
  std::optional<Scores> scores = scores_before(rest, sum);
  if (!scores) return scores;
  const Value more = added.value ? added.value : scalar(sum.graph(), added.number, DType::f32);
  Value& bias = scores->masks.bias;
  bias = bias ? bias + more : with_rank(more, sum.rank());
  return scores;
}

/// `choice` are the operands of a selection that has a filler at `side`.
std::optional<Scores> with_cover(const std::vector<Operand>& choice, size_t side, double filler, Value chosen) {
  std::optional<Scores> scores = scores_before(choice[3 - side], chosen);
  if (!scores) return scores;
  const Value condition = with_rank(choice[0].value, chosen.rank());
  const auto hide = [&](Value mask, double by) {
    return side == 1 ? where(condition, by, mask) : where(condition, mask, by);
  };
  auto& [bias, cover] = scores->masks;
  cover = hide(cover ? cover : scalar(chosen.graph(), 0, DType::f32), filler);
  if (bias) bias = hide(bias, 0);
  return scores;
}

std::optional<Scores> as_scores(Value x) {
  if (x.uses() != 1) return std::nullopt;
  if (is_plain_product(x)) {
    // A product with weights is faster packed.
    return x.operand(1).constant() == nullptr ? std::optional(Scores{.product = x, .shape = x.shape()}) : std::nullopt;
  }
  if (is_rearranged(x)) {
    const std::optional<Source> source = source_of(x);
    return source && !source->shared ? flip_if(source->flipped, as_scores(source->value)) : std::nullopt;
  }

  if (const Scaled scaled = without_scale(x); scaled.value != x) {
    std::optional<Scores> scores = as_scores(scaled.value);
    if (!scores || (scores->is_masked() && (scaled.factor < 1e-3 || scaled.factor > 1))) return std::nullopt;
    scores->scale *= scaled.factor;
    scores->masks = each_mask(scores->masks, [&](Value mask) { return mask * scaled.factor; });
    return scores;
  }
  for (const auto& [rest, added] : match_either_way(x, MapOp::add)) {
    if (auto scores = with_bias(rest, added, x)) return scores;
  }
  if (const auto terms = match(x, MapOp::sub); terms && terms->back().value) {
    if (auto scores = with_bias(terms->front(), -terms->back().value, x)) return scores;
  }
  if (const auto choice = match(x, MapOp::select)) {
    for (const size_t side : {1, 2}) {
      const double filler = uniform_number((*choice)[side]).value_or(0);
      if (filler <= masking_score) return with_cover(*choice, side, filler, x);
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

/// A constant mask that only hides each query's future, as a band.
std::optional<Band> as_causal(Value mask, Hiding hiding, const Shape& scores) {
  const Tensor* tensor = mask.constant();
  if (tensor == nullptr || lineage_of(mask) != 0 || mask.rank() < 2 || mask.dim(-1) != scores.back() ||
      mask.dim(-2) != scores.end()[-2])
    return std::nullopt;
  const int64_t queries = mask.dim(-2).value();
  const int64_t keys = mask.dim(-1).value();
  int64_t offset = -1;
  while (offset + 1 < keys && tensor->real(offset + 1) == 0) ++offset;
  if (offset < 0 || offset + 1 == keys) return std::nullopt;
  const double filler = tensor->real(offset + 1);
  for (int64_t i = 0; i < tensor->count(); ++i) {
    if (tensor->real(i) != (i % keys <= i / keys % queries + offset ? 0 : filler)) return std::nullopt;
  }
  return hides(filler) ? std::optional(Band{.last = offset, .hiding = hiding, .filler = filler}) : std::nullopt;
}

/// Takes factors out of an operand, also from behind the views that split it into heads.
Scaled unscaled_operand(Value x) {
  if (!is_rearranged(x)) return without_scale(x);
  const Scaled inner = unscaled_operand(x.operand(0));
  if (inner.value == x.operand(0)) return {x};
  return {x.graph().add(x.node->primitive, {inner.value})[0], inner.factor};
}

/// Matrices under the leading axes of `shape`. A single one serves all heads as it is.
Value regrouped(Value x, Shape shape) {
  if (x.rank() == 2 && element_count(shape, 0, std::ssize(shape) - 2) != 1) return x;
  shape.end()[-2] = x.dim(-2);
  shape.back() = x.dim(-1);
  return reshape(x, shape);
}

/// Grouped-query attention is exported with its keys and values repeated for each head. This gives them as they were
/// before the repetitions were joined into one axis, which would take a copy.
Value as_repeated(Value x) {
  const std::optional<Source> source = source_of(x);
  return source && !source->flipped && source->value.from<Expand>() != nullptr ? source->value : Value{};
}

Value attend(Scores scores, Value values, ZeroFor zeros) {
  const Scaled left = unscaled_operand(scores.product.operand(0));
  const Scaled right = unscaled_operand(scores.product.operand(1));
  const Value queries = scores.flipped ? flip(right.value) : left.value;
  Value keys = scores.flipped ? left.value : flip(right.value);
  AttentionOptions options{.scale = scores.scale * left.factor * right.factor, .zeros = zeros};
  Masks masks = each_mask(scores.masks, [](Value mask) { return uniform_number(mask) == 0.0 ? Value{} : mask; });
  if (masks.bias && !masks.cover) options.band = as_causal(masks.bias, Hiding::add, scores.shape);
  if (masks.cover && !masks.bias) options.band = as_causal(masks.cover, Hiding::replace, scores.shape);
  if (options.band) masks = {};

  Shape heads = scores.shape;
  if (const Value repeated = as_repeated(keys); repeated && repeated.rank() > std::ssize(heads) && keys.rank() > 2) {
    Shape groups(repeated.shape().begin(), repeated.shape().end() - 2);
    groups.insert(groups.end(), heads.end() - 2, heads.end());
    if (const std::optional<Masks> grouped = regrouped(masks, heads, groups)) {
      heads = groups;
      keys = repeated;
      masks = *grouped;
    }
  }
  return attention(regrouped(queries, heads), regrouped(keys, heads), regrouped(values, heads), masks, options);
}

/// weights * values, where the weights are `operand` or its transpose.
Value weighted_sum(Value operand, bool flipped, Value values) {
  const std::optional<Source> source = source_of(operand);
  if (!source || source->shared) return {};
  const Value guarded = before_nan_guard(source->value);
  if (guarded && guarded.uses() > 2) return {};
  const Value weights = guarded ? guarded : source->value;
  flipped = flipped != source->flipped;
  const auto* softmax = weights.from<Softmax>();
  if (softmax == nullptr || softmax->logarithm || softmax->axis != weights.rank() - (flipped ? 2 : 1)) return {};
  const std::optional<Scores> scores = flip_if(flipped, as_scores(weights.operand(0)));
  return scores ? attend(*scores, values, guarded ? ZeroFor::any_nan : ZeroFor::none) : Value{};
}

Value rebuild(Value result) {
  if (!is_plain_product(result)) return {};
  const Value left = result.operand(0);
  const Value right = result.operand(1);
  if (const Value sum = right.constant() == nullptr ? weighted_sum(left, false, right) : Value{})
    return reshape(sum, result.shape());
  // Layers that keep their channels first multiply the other way round.
  if (left.constant() != nullptr || right.constant() != nullptr || left.rank() != right.rank()) return {};
  const Value sum = weighted_sum(right, true, flip(left));
  return sum ? flip(reshape(sum, flip(result.shape()))) : Value{};
}

} // namespace

bool rebuild_attention(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(rebuild)); }

} // namespace ingot::translator
