#include "frontend/common/operand_values.hpp"

#include <algorithm>
#include <cmath>

#include "ir/builder.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/view.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

constexpr double largest_useful_bound = 1 << 24;

struct Interval {
  double lower = -HUGE_VAL;
  double upper = HUGE_VAL;
};

Interval hull(Interval a, Interval b) { return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)}; }

Interval product(Interval a, Interval b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [lower, upper] =
      std::minmax({times(a.lower, b.lower), times(a.lower, b.upper), times(a.upper, b.lower), times(a.upper, b.upper)});
  return {lower, upper};
}

Interval interval_of(const Tensor& tensor) {
  if (tensor.count() == 0 || (!is_float(tensor.dtype()) && !is_integer(tensor.dtype()))) return {};
  Interval all{HUGE_VAL, -HUGE_VAL};
  for (int64_t i = 0; i < tensor.count(); ++i) all = hull(all, {tensor.real(i), tensor.real(i)});
  return all;
}

Interval result_of(MapOp op, const std::vector<Interval>& x) {
  switch (op) {
  case MapOp::cast: return x[0];
  case MapOp::floor:
  case MapOp::ceil:
  case MapOp::round: return {std::floor(x[0].lower), std::ceil(x[0].upper)};
  case MapOp::neg: return {-x[0].upper, -x[0].lower};
  case MapOp::abs: return {0, std::max(-x[0].lower, x[0].upper)};
  case MapOp::sign:
  case MapOp::tanh: return {-1, 1};
  case MapOp::sigmoid: return {0, 1};
  case MapOp::add: return {x[0].lower + x[1].lower, x[0].upper + x[1].upper};
  case MapOp::sub: return {x[0].lower - x[1].upper, x[0].upper - x[1].lower};
  case MapOp::mul: return product(x[0], x[1]);
  case MapOp::div: return x[1].lower > 0 ? product(x[0], {1 / x[1].upper, 1 / x[1].lower}) : Interval{};
  case MapOp::mod: return hull(x[1], {0, 0});
  case MapOp::min: return {std::min(x[0].lower, x[1].lower), std::min(x[0].upper, x[1].upper)};
  case MapOp::max: return {std::max(x[0].lower, x[1].lower), std::max(x[0].upper, x[1].upper)};
  case MapOp::select: return hull(x[1], x[2]);
  default: return {};
  }
}

/// Wide integers are taken not to wrap: a bound that is wrong costs a Status, as each is checked at run time.
Interval within(Interval values, DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  if (!is_integer(dtype)) return values;
  values = {std::floor(values.lower), std::ceil(values.upper)};
  const Interval all{double(lowest_integer(dtype)), double(highest_integer(dtype))};
  return byte_size(dtype) > 1 || (values.lower >= all.lower && values.upper <= all.upper) ? values : all;
}

class IntervalFinder {
public:
  Interval of(Value x) { return within(--budget_ < 0 ? Interval{} : of_producer(x), x.dtype()); }

private:
  Interval of_producer(Value x) {
    if (const Tensor* tensor = x.constant()) return interval_of(*tensor);
    if (const auto* map = x.from<Map>()) return of_program(map->program, x);
    if (x.from<ViewPrimitive>() != nullptr || x.from<Gather>() != nullptr) return of(x.operand(0));
    if (const auto* choice = x.from<ArgReduce>()) return {0, double(x.operand(0).dim(choice->axis).upper() - 1)};
    if (const auto* reduction = x.from<Reduce>()) return of_reduction(*reduction, x.operand(0));

    Interval all{HUGE_VAL, -HUGE_VAL};
    if (x.from<Concat>() != nullptr) {
      for (const Value part : x.node->inputs) all = hull(all, of(part));
    }
    for (const Dim& size : known_sizes(x).value_or(Shape{}))
      all = hull(all, {double(size.lower()), double(size.upper())});
    return all.lower <= all.upper ? all : Interval{};
  }

  Interval of_program(const MapProgram& program, Value x) {
    std::vector<Interval> steps;
    for (const MapStep& step : program) {
      std::vector<Interval> arguments;
      for (const size_t earlier : step.arguments) arguments.push_back(steps[earlier]);
      steps.push_back(step.op == MapOp::operand   ? of(x.operand(step.operand))
                      : step.op == MapOp::literal ? interval_of(step.literal)
                                                  : within(result_of(step.op, arguments), step.dtype));
    }
    return steps.back();
  }

  Interval of_reduction(const Reduce& reduction, Value operand) {
    if (reduction.fold == Fold::product || reduction.fold == Fold::sum_of_squares) return {};
    double terms = 1;
    for (const int64_t axis : reduction.axes) terms *= double(operand.dim(axis).upper());
    return reduction.fold == Fold::sum ? product(of(operand), {0, terms}) : of(operand);
  }

  /// How many more values to look at, since a graph has many paths to each.
  int budget_ = 200;
};

Value without_reshapes(Value x) { return x.from<Reshape>() != nullptr ? without_reshapes(x.operand(0)) : x; }

} // namespace

Value element_of(Value x, int64_t index) {
  if (const Tensor* tensor = x.constant(); tensor != nullptr && index < tensor->count())
    return size_scalar(x.graph(), tensor->integer(index));
  if (const auto sizes = known_sizes(x)) return size_scalar(x.graph(), sizes->at(index));
  if (x.from<Reshape>() != nullptr && is_fixed(x.operand(0).shape())) return element_of(x.operand(0), index);
  if (x.from<Concat>() != nullptr && x.rank() == 1) {
    int64_t rest = index;
    for (const Value part : x.node->inputs) {
      if (!is_fixed(part.shape())) break;
      if (rest < part.dim(0).value()) return element_of(part, rest);
      rest -= part.dim(0).value();
    }
  }
  if (const auto* map = x.from<Map>();
      map != nullptr && map->program.size() == 2 && map->program[1].op == MapOp::cast && x.dtype() == DType::i64) {
    return element_of(x.operand(0), index);
  }
  const Value flat = reshape(x, {element_count(x.shape())});
  return cast(reshape(slice(flat, 0, index, 1), {}), DType::i64);
}

std::optional<Dim> known_size(Value x) {
  const auto sizes = known_sizes(reshape(x, {}));
  if (!sizes) return std::nullopt;
  const Dim& size = sizes->front();
  return size.lower() == size.upper() ? size.lower() : size;
}

std::optional<int64_t> largest_value(Value x) {
  const double upper = IntervalFinder().of(x).upper;
  return upper <= largest_useful_bound ? std::optional(int64_t(std::max(upper, 0.0))) : std::nullopt;
}

std::optional<int64_t> constant_distance(Value a, Value b) {
  const auto source_of = [](Value x) {
    x = without_reshapes(x);
    const auto* map = x.from<Map>();
    const bool widens = map != nullptr && map->program.size() == 2 && map->program[1].op == MapOp::cast;
    return widens && is_integer(x.operand(0).dtype()) ? without_reshapes(x.operand(0)) : x;
  };
  const Value sum = source_of(b);
  const auto* map = sum.from<Map>();
  if (map == nullptr || map->program.size() != 3 || map->program[2].op != MapOp::add || sum.node->inputs.size() != 1 ||
      without_reshapes(sum.operand(0)) != source_of(a)) {
    return std::nullopt;
  }
  for (const MapStep& step : map->program) {
    if (step.op == MapOp::literal) return step.literal.integer(0);
  }
  return std::nullopt;
}

} // namespace ingot::translator
