#include "frontend/onnx/ops/ml/scores.hpp"

#include <numbers>

#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"

namespace ingot::translator {
namespace {

/// Winitzki's approximation, which ONNX's reference implementation and ONNX Runtime both take for the probit.
Value probit(Value probability) {
  constexpr double a = 0.147;
  const Value x = 2 * probability - 1;
  const Value logarithm = log((1 - x) * (1 + x));
  const Value shifted = 2 / (std::numbers::pi * a) + 0.5 * logarithm;
  return elementwise(MapOp::sign, {x}) * sqrt(2 * (sqrt(shifted * shifted - logarithm / a) - shifted));
}

} // namespace

Value feature_rows(const Call& c, DType dtype) {
  const Value x = c[0];
  if (x.rank() < 2) return cast(with_rank(x, 2), dtype);
  return cast(reshape(x, {x.dim(0), element_count(x.shape(), 1, x.rank())}), dtype);
}

Value real_constant(const Call& c, const std::string& attribute, const Ints& sizes) {
  const Tensor list = Tensor::of_reals(c.reals(attribute));
  const int64_t needed = element_count(to_shape(sizes)).value();
  if (list.count() != needed) fail("'{}' has {} numbers where {} are needed", attribute, list.count(), needed);
  return c.constant(list.reshaped(sizes));
}

Tensor typed_list(const Call& c, const std::string& stem) {
  std::vector<Tensor> lists;
  if (c.has(stem + "_strings")) lists.push_back(Tensor::of_strings(c.strings(stem + "_strings")));
  if (c.has(stem + "_int64s")) lists.push_back(Tensor::of_integers(c.integers(stem + "_int64s")));
  if (c.has(stem + "_ints")) lists.push_back(Tensor::of_integers(c.integers(stem + "_ints")));
  if (c.has(stem + "_floats")) lists.push_back(Tensor::of_reals(c.reals(stem + "_floats")));
  if (c.has(stem + "_tensor")) lists.push_back(c.tensor(stem + "_tensor"));
  // Some converters write an empty list for the types that they do not mean.
  for (size_t i = lists.size(); i-- > 0 && lists.size() > 1;) {
    if (lists[i].count() == 0) lists.erase(lists.begin() + static_cast<ptrdiff_t>(i));
  }
  if (lists.size() != 1) fail("exactly one of the attributes '{}_*' is needed, but there are {}", stem, lists.size());
  return lists[0].reshaped({lists[0].count()});
}

Value transform_scores(Value scores, const std::string& transform) {
  if (transform == "NONE") return scores;
  if (transform == "LOGISTIC") return sigmoid(scores);
  if (transform == "SOFTMAX") return softmax(scores, 1);
  if (transform == "PROBIT") return probit(scores);
  if (transform != "SOFTMAX_ZERO") fail("the post_transform {} is unknown", quoted_name(transform));
  const Value weights = where(abs(scores) > 1e-7, exp(scores - reduce(scores, Fold::max, {1})), 0);
  return weights / reduce(weights, Fold::sum, {1});
}

Value best_label(Value scores, const Tensor& labels) {
  if (scores.dim(1) != labels.count())
    fail("there are {} labels for {} classes", labels.count(), to_string(scores.dim(1)));
  const Value best = arg_reduce(scores, Fold::max, 1, KeepDims::no);
  if (labels == Tensor::of_integers(axis_range(0, labels.count()))) return best;
  return gather(scores.graph().add_constant(labels), best, 0);
}

Values classify(const Call& c, Value scores) {
  return {best_label(scores, typed_list(c, "classlabels")),
          cast(transform_scores(scores, c.string("post_transform")), DType::f32)};
}

Values classify_binary(const Call& c, Value score, double threshold, double total) {
  const Tensor labels = typed_list(c, "classlabels");
  if (labels.count() != 2) fail("one score cannot choose among {} labels", labels.count());
  const std::string transform = c.string("post_transform");
  const bool is_margin = transform == "LOGISTIC" || transform.starts_with("SOFTMAX");
  const auto pair = [&](double first, double second) {
    return c.constant(Tensor::of_reals({first, second}, score.dtype()));
  };
  const Value both = is_margin || total == 0 ? score * pair(-1, 1) : score * pair(-1, 1) + pair(total, 0);
  const Value second_wins = squeeze(score, {1}) > (is_margin ? 0 : threshold);
  return {gather(c.constant(labels), cast(second_wins, DType::i64), 0),
          cast(transform_scores(both, transform), DType::f32)};
}

} // namespace ingot::translator
