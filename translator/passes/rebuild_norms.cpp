// Finds layer, RMS and instance normalisation where an exporter has spelled them out.
#include <cmath>

#include "ops/reduction/normalize.hpp"
#include "ops/reduction/reduce.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// The mean of `of`, or of its squares.
struct Moment {
  Value of;
  Ints axes;
  bool squared;
};

Value squared_operand(const Operand& x) {
  const auto factors = match(x, MapOp::mul);
  return factors && factors->front().value == factors->back().value ? factors->front().value : Value{};
}

std::optional<Moment> as_moment(const Operand& x) {
  if (!x.value) return std::nullopt;
  const Scaled scaled = without_scale(without_reshape(x.value));
  const Value folded = without_reshape(scaled.value);
  const auto* reduce = folded.from<Reduce>();
  if (reduce == nullptr || reduce->fold > Fold::sum_of_squares) return std::nullopt;

  const Value terms = folded.operand(0);
  Dim divisor = 1;
  for (const int64_t axis : reduce->axes) divisor = divisor * (reduce->fold == Fold::mean ? 1 : terms.dim(axis));
  if (!divisor.is_constant() || std::abs(scaled.factor * static_cast<double>(divisor.value()) - 1) > 1e-7)
    return std::nullopt;
  if (reduce->fold == Fold::sum_of_squares) return Moment{terms, reduce->axes, true};
  const Value root = squared_operand(terms);
  return Moment{root ? root : terms, reduce->axes, static_cast<bool>(root)};
}

/// Whether `statistic` has one element for each slice of `x` that is reduced, and broadcasts over it.
bool lines_up(Value statistic, Value x, const Ints& axes) {
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return statistic.shape() == shape;
}

bool is_mean(const Operand& candidate, Value x, const Ints& axes) {
  const auto moment = as_moment(candidate);
  return moment && !moment->squared && moment->of == x && moment->axes == axes && lines_up(candidate.value, x, axes);
}

/// What `x` was before its mean was subtracted.
Value uncentred(const Operand& x, const Ints& axes) {
  const auto terms = match(x, MapOp::sub);
  return terms && terms->front().value && is_mean(terms->back(), terms->front().value, axes) ? terms->front().value
                                                                                             : Value{};
}

/// A tensor of the form gain / sqrt(variance of x + epsilon).
struct Factor {
  Value x;
  Ints axes;
  Norm kind;
  double epsilon = 0;
  std::vector<Operand> gains{};

  Value applied() const {
    Value result = normalize(x, axes, epsilon, kind);
    for (const Operand& gain : gains) result = result * gain;
    return result;
  }
};

std::optional<Factor> from_variance(const Operand& variance) {
  if (const auto moment = as_moment(variance); moment && moment->squared) {
    if (const Value x = uncentred(moment->of, moment->axes)) return Factor{x, moment->axes, Norm::standard};
    return Factor{moment->of, moment->axes, Norm::root_mean_square};
  }
  // Flax takes the mean of the squares less the square of the mean, and keeps that from going below zero.
  for (const auto& [rest, floor] : match_either_way(variance, MapOp::max)) {
    if (uniform_number(floor) == 0.0) return from_variance(rest);
  }
  const auto terms = match(variance, MapOp::sub);
  const auto moment = terms ? as_moment(terms->front()) : std::nullopt;
  if (!terms || !moment || !moment->squared) return std::nullopt;
  const auto mean = as_moment(squared_operand(terms->back()));
  if (!mean || mean->squared || mean->of != moment->of || mean->axes != moment->axes) return std::nullopt;
  if (terms->front().value.shape() != terms->back().value.shape()) return std::nullopt;
  return Factor{moment->of, moment->axes, Norm::standard};
}

std::optional<Factor> from_padded_variance(Value padded) {
  padded = without_reshape(padded);
  for (const auto& [variance, epsilon] : match_either_way(padded, MapOp::add)) {
    std::optional<Factor> factor = epsilon.value ? std::nullopt : from_variance(without_reshape(variance.value));
    if (!factor) continue;
    factor->epsilon = epsilon.number;
    return factor;
  }
  return from_variance(padded);
}

std::optional<Factor> if_lined_up(std::optional<Factor> factor, Value statistic) {
  return factor && lines_up(statistic, factor->x, factor->axes) ? factor : std::nullopt;
}

/// What `x` is the square root of. The builder spells the power 0.5 as a root with care for -infinity and -0, and no
/// variance is either.
Value radicand_of(Value x) {
  const auto choice = match(x, MapOp::select);
  const auto test = choice ? match((*choice)[0], MapOp::equal) : std::nullopt;
  const auto magnitude = test ? match((*choice)[2], MapOp::abs) : std::nullopt;
  const auto root = match(magnitude ? magnitude->front() : x, MapOp::sqrt);
  if (!root) return {};
  const Value radicand = root->front().value;
  return !magnitude || (test->front().value == radicand && uniform_number(test->back()) == -INFINITY) ? radicand
                                                                                                      : Value{};
}

/// The reciprocal of `spread`.
std::optional<Factor> from_spread(const Operand& spread) {
  const Value variance = radicand_of(without_reshape(spread.value));
  return variance ? if_lined_up(from_padded_variance(variance), spread.value) : std::nullopt;
}

std::optional<Factor> as_factor(const Operand& x, bool may_have_gain = true) {
  if (const auto power = match(x, MapOp::pow); power && !power->back().value && power->back().number == -0.5) {
    return if_lined_up(from_padded_variance(power->front().value), x.value);
  }
  if (const auto quotient = match(x, MapOp::div)) {
    std::optional<Factor> factor = from_spread(quotient->back());
    if (factor && (quotient->front().value || quotient->front().number != 1))
      factor->gains.push_back(quotient->front());
    return factor;
  }
  for (const auto& [rest, gain] : match_either_way(x, MapOp::mul)) {
    std::optional<Factor> factor = may_have_gain ? as_factor(rest, false) : std::nullopt;
    if (!factor) continue;
    factor->gains.push_back(gain);
    return factor;
  }
  return std::nullopt;
}

Value applied_to(const Operand& numerator, const std::optional<Factor>& factor) {
  if (!factor) return {};
  const Value x = factor->kind == Norm::standard ? uncentred(numerator, factor->axes) : numerator.value;
  return x == factor->x ? factor->applied() : Value{};
}

/// x * factor + (bias - mean * factor), as TensorFlow has it, with or without the bias.
Value rebuild_shifted(const Operand& product, const Operand& shift) {
  const auto difference = match(shift, MapOp::sub);
  const auto terms = difference ? difference : match(shift, MapOp::neg);
  if (!terms) return {};
  for (const auto& [x, multiplier] : match_either_way(product, MapOp::mul)) {
    const std::optional<Factor> factor = as_factor(multiplier);
    if (!factor || factor->kind != Norm::standard || factor->x != x.value) continue;
    for (const auto& [mean, other] : match_either_way(terms->back(), MapOp::mul)) {
      if (other.value != multiplier.value || !is_mean(mean, factor->x, factor->axes)) continue;
      return difference ? factor->applied() + terms->front() : factor->applied();
    }
  }
  return {};
}

Value rebuild_norm(Value result) {
  if (result.dtype() != DType::f32) return {};
  if (const auto quotient = match(result, MapOp::div))
    return applied_to(quotient->front(), from_spread(quotient->back()));
  for (const auto& [numerator, multiplier] : match_either_way(result, MapOp::mul)) {
    if (const Value rebuilt = applied_to(numerator, as_factor(multiplier))) return rebuilt;
  }
  for (const auto& [product, shift] : match_either_way(result, MapOp::add)) {
    if (const Value rebuilt = rebuild_shifted(product, shift)) return rebuilt;
  }
  return {};
}

/// Squares that are only summed need not be stored.
Value square_while_summing(Value result) {
  const auto* fold = result.from<Reduce>();
  if (fold == nullptr || fold->fold > Fold::mean || result.dtype() != DType::f32) return {};
  const Value root = squared_operand(result.operand(0));
  if (!root || result.operand(0).uses() > 1) return {};
  Dim length = 1;
  for (const int64_t axis : fold->axes) length = length * root.dim(axis);
  const Value sum = reduce(root, Fold::sum_of_squares, fold->axes);
  return fold->fold == Fold::sum ? sum : sum / cast(size_scalar(result.graph(), length), DType::f32);
}

} // namespace

bool rebuild_norms(Graph& graph, const Options& /*options*/) {
  const bool rebuilt = rewrite(graph, value_rule(rebuild_norm));
  return rewrite(graph, value_rule(square_while_summing)) || rebuilt;
}

} // namespace ingot::translator
