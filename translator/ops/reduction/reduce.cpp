#include "ops/reduction/reduce.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/builder.hpp"
#include "ops/reduction/reduction_axes.hpp"

namespace ingot::translator {
namespace {

bool seeks_extreme(Fold fold) { return fold == Fold::max || fold == Fold::min; }

void require_numbers(Fold fold, DType dtype) {
  const bool is_number = dtype == DType::f32 || dtype == DType::f64 || (is_integer(dtype) && bit_size(dtype) >= 8);
  if (!is_number && (dtype != DType::boolean || !seeks_extreme(fold))) {
    fail("the {} of {} elements is not defined", to_string(fold), to_string(dtype));
  }
}

/// Whether element `a` is a better maximum or minimum than element `b`.
bool beats(const Tensor& x, Fold fold, int64_t a, int64_t b) {
  if (is_float(x.dtype()) && (std::isnan(x.real(a)) || std::isnan(x.real(b)))) return !std::isnan(x.real(b));
  if (fold == Fold::max) std::swap(a, b);
  if (is_float(x.dtype())) return x.real(a) < x.real(b);
  if (x.dtype() == DType::u64) return static_cast<uint64_t>(x.integer(a)) < static_cast<uint64_t>(x.integer(b));
  return x.integer(a) < x.integer(b);
}

int64_t best_position(const Tensor& x, Fold fold, int64_t start, const Ints& offsets, Tie tie) {
  int64_t best = 0;
  for (int64_t i = 1; i < std::ssize(offsets); ++i) {
    const int64_t challenger = start + offsets[i];
    const int64_t holder = start + offsets[best];
    if (tie == Tie::last ? !beats(x, fold, holder, challenger) : beats(x, fold, challenger, holder)) best = i;
  }
  return best;
}

template <class T, class Read> T accumulate(Fold fold, const Ints& offsets, Read read) {
  T total = fold == Fold::product ? 1 : 0;
  for (const int64_t offset : offsets) {
    const auto term = static_cast<T>(read(offset));
    total = fold == Fold::product ? total * term : total + (fold == Fold::sum_of_squares ? term * term : term);
  }
  return total;
}

void fold_slice(const Tensor& x, Fold fold, int64_t start, const Ints& offsets, Tensor& result, int64_t index) {
  const int64_t length = std::ssize(offsets);
  if (seeks_extreme(fold) && length > 0) {
    result.copy_elements(index, x, start + offsets[best_position(x, fold, start, offsets, Tie::first)]);
  } else if (seeks_extreme(fold) && is_float(x.dtype())) {
    result.set_real(index, fold == Fold::max ? -HUGE_VAL : HUGE_VAL);
  } else if (seeks_extreme(fold)) {
    const int64_t lowest = is_signed(x.dtype()) ? lowest_integer(x.dtype()) : 0;
    result.set_integer(index, fold == Fold::max ? lowest : ~lowest);
  } else if (is_float(x.dtype())) {
    const auto total = accumulate<double>(fold, offsets, [&](int64_t offset) { return x.real(start + offset); });
    result.set_real(index, fold == Fold::mean ? total / static_cast<double>(length) : total);
  } else {
    const auto total = accumulate<uint64_t>(fold, offsets, [&](int64_t offset) { return x.integer(start + offset); });
    result.set_integer(index, static_cast<int64_t>(total));
  }
}

/// Exact and truncated, though the sum may not fit the type.
Value integer_mean(Value x, const Ints& axes) {
  Dim length = 1;
  for (const int64_t axis : axes) length = length * x.dim(axis);
  const DType wide = is_signed(x.dtype()) ? DType::i64 : DType::u64;
  const Value count = size_scalar(x.graph(), max(length, 1), wide);
  if (x.dtype() != wide) return cast(reduce(cast(x, wide), Fold::sum, axes) / count, x.dtype());

  // No type is wider, so quotients and remainders are summed apart.
  const Value quotients = x / count;
  const Value remainders = reduce(x - quotients * count, Fold::sum, axes);
  const Value carry = remainders / count;
  const Value whole = reduce(quotients, Fold::sum, axes) + carry;
  if (!is_signed(wide)) return whole;
  const Value rest = remainders - carry * count;
  return whole + cast(logical_and(whole<0, rest> 0), wide) - cast(logical_and(whole > 0, rest < 0), wide);
}

} // namespace

std::string_view to_string(Fold fold) {
  static constexpr std::array names{"sum", "mean", "sum_of_squares", "product", "max", "min"};
  return names[static_cast<size_t>(fold)];
}

std::string Reduce::attributes() const { return text("{} {}", to_string(fold), to_string(axes)); }

std::vector<Type> Reduce::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  require_numbers(fold, result.dtype);
  for (const int64_t axis : axes) result.shape[axis] = 1;
  return {result};
}

void Reduce::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  const ReductionSlices slices(x.sizes(), axes);
  for (int64_t index = 0; index < std::ssize(slices.starts); ++index) {
    fold_slice(x, fold, slices.starts[index], slices.offsets, evaluation.outputs[0], index);
  }
}

PrimitivePtr Reduce::permuted(const Ints& order) const {
  return std::make_shared<Reduce>(fold, permuted_axes(axes, order));
}

std::string ArgReduce::attributes() const {
  return text("{} {} {}", tie == Tie::last ? "last" : "first", to_string(fold), axis);
}

std::vector<Type> ArgReduce::infer(const std::vector<Type>& inputs) const {
  require_numbers(fold, inputs[0].dtype);
  Type result{DType::i64, inputs[0].shape};
  result.shape[axis] = 1;
  return {result};
}

void ArgReduce::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  const ReductionSlices slices(x.sizes(), {axis});
  for (int64_t index = 0; index < std::ssize(slices.starts); ++index) {
    evaluation.outputs[0].set_integer(index, best_position(x, fold, slices.starts[index], slices.offsets, tie));
  }
}

PrimitivePtr ArgReduce::permuted(const Ints& order) const {
  return std::make_shared<ArgReduce>(fold, inverse(order)[axis], tie);
}

Value reduce(Value x, Fold fold, const Ints& axes, KeepDims keep_dims) {
  Ints long_axes = normalize_axes(axes, x.rank());
  std::erase_if(long_axes, [&](int64_t axis) { return x.dim(axis) == 1; });
  std::sort(long_axes.begin(), long_axes.end());
  if (!long_axes.empty()) {
    const bool could_wrap = fold == Fold::mean && is_integer(x.dtype());
    x = could_wrap ? integer_mean(x, long_axes) : x.graph().add(Reduce(fold, long_axes), {x})[0];
  } else if (fold == Fold::sum_of_squares) {
    x = x * x;
  }
  return keep_dims == KeepDims::yes ? x : squeeze(x, axes);
}

Value arg_reduce(Value x, Fold fold, int64_t axis, KeepDims keep_dims, Tie tie) {
  axis = normalize_axis(axis, x.rank());
  const Value positions = x.graph().add(ArgReduce(fold, axis, tie), {x})[0];
  return keep_dims == KeepDims::yes ? positions : squeeze(positions, {axis});
}

} // namespace ingot::translator
