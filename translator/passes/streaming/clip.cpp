#include "passes/streaming/clip.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ir/evaluator.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

int64_t at_largest_sizes(const Dim& size) {
  Bindings largest;
  for (const SymbolPtr& symbol : size.named_symbols()) largest[symbol->name] = symbol->upper;
  return size.evaluate(largest);
}

} // namespace

/// Steps of a tensor for steps of the input.
struct Clip::Rate {
  int64_t steps;
  int64_t inputs;

  Rate(int64_t numerator, int64_t denominator)
      : steps(numerator / std::gcd(numerator, denominator)), inputs(denominator / std::gcd(numerator, denominator)) {}
};

std::optional<Clip::Rate> Clip::rate(const Symbol& symbol) const {
  if (symbol.kind == Symbol::Kind::named) return Rate(1, length_.block);
  if (symbol.kind != Symbol::Kind::floor_div) {
    const bool is_left_less = at_largest_sizes(symbol.left) < at_largest_sizes(symbol.right);
    return rate(is_left_less == (symbol.kind == Symbol::Kind::min) ? symbol.left : symbol.right);
  }
  const std::optional<Rate> whole = symbol.right.is_constant() ? rate(symbol.left) : std::nullopt;
  return whole ? std::optional(Rate(whole->steps, whole->inputs * symbol.right.value())) : std::nullopt;
}

std::optional<Clip::Rate> Clip::rate(const Dim& extent) const {
  Rate sum(0, 1);
  for (const Dim::Term& term : extent.terms()) {
    if (!grows(Dim::sum_of({term}, 0))) continue;
    const std::optional<Rate> part = term.factors.size() == 1 ? rate(*term.factors[0]) : std::nullopt;
    if (!part) return std::nullopt;
    sum = Rate(sum.steps * part->inputs + term.coefficient * part->steps * sum.inputs, sum.inputs * part->inputs);
  }
  return sum;
}

Ints Clip::time_axes(const Shape& shape) const {
  Ints axes = axis_range(0, std::ssize(shape));
  std::erase_if(axes, [&](int64_t axis) { return !grows(shape[axis]); });
  return axes;
}

int64_t Clip::time_axis(const Shape& shape) const {
  const Ints axes = time_axes(shape);
  if (axes.empty()) fail("its result has no time axis, so it stands for the whole clip");
  if (axes.size() > 1) fail("it relates each step to all others");
  return axes[0];
}

int64_t Clip::period(const Dim& extent) const { return rate(extent).value_or(Rate(0, 1)).inputs; }

int64_t Clip::growth(const Dim& extent, int64_t steps) const {
  const std::optional<Rate> known = rate(extent);
  if (!known) fail("it joins time with an axis whose size varies; fix that size with --dim or --shape");
  if (known->steps <= 0) fail("its result does not grow with the clip");
  return steps / known->inputs * known->steps;
}

int64_t Clip::shortfall(const Dim& extent) const {
  return growth(extent, length_.block) * length_.blocks->upper - at_largest_sizes(extent);
}

Bindings Clip::short_clip(const Dim& extent, int64_t least) const {
  const int64_t blocks = ceil_div(least + shortfall(extent), growth(extent, length_.block)).value();
  return {{length_.blocks->name, std::max<int64_t>(blocks, 1)}};
}

const Tensor& Clip::table(Value x, const Bindings& clip) {
  auto& known = tables_[clip];
  if (known.contains(x)) return known.at(x);
  std::unordered_map<Value, Tensor, ValueHash> values{{x, {}}};
  std::vector<Node*> sources;
  for (const auto& node : x.graph().nodes() | std::views::reverse) {
    if (std::ranges::none_of(node->outputs(), [&](Value y) { return values.contains(y); })) continue;
    if (node->as<Input>() != nullptr) fail("the data decides which steps it reads");
    sources.push_back(node.get());
    for (const Value input : node->inputs) values.emplace(input, Tensor());
  }
  Bindings sizes = clip;
  for (Node* node : sources | std::views::reverse) {
    std::vector<Tensor> operands;
    for (const Value input : node->inputs) operands.push_back(values.at(input));
    const std::vector<Tensor> results = evaluate(*node->primitive, std::move(operands), node->types, sizes);
    for (const Value output : node->outputs()) values[output] = results[output.index];
  }
  return known[x] = values.at(x);
}

} // namespace ingot::translator
