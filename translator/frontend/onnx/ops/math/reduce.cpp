// Reductions, the positions of extremes, and the softmax family.
#include "ops/reduction/reduce.hpp"

#include <cmath>

#include "frontend/onnx/call.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/reduction/softmax.hpp"

namespace ingot::translator {
namespace {

Ints reduced_axes(const Call& c) {
  const bool is_empty_list = c.has_input(1) && element_count(c[1].shape()) == 0;
  const Ints axes = is_empty_list ? Ints{} : c.attribute_or_input("axes", 1).value_or(Ints{});
  const bool none_means_all = !c.flag("noop_with_empty_axes", 0);
  return axes.empty() && none_means_all ? axis_range(0, c[0].rank()) : axes;
}

/// `body` keeps the axes that it folds.
void add_reduction(Operators& ops, const std::string& name, const std::function<Value(Value, const Ints&)>& body) {
  ops.add(name, since(1), [body](Call& c) {
    const Ints axes = reduced_axes(c);
    const Value result = body(c[0], axes);
    return c.flag("keepdims") ? result : squeeze(result, axes);
  });
}

/// For what has no meaning in integers.
Value in_reals(Value x, const std::function<Value(Value)>& body) {
  return cast(body(is_float(x.dtype()) ? x : cast(x, DType::f64)), x.dtype());
}

Value log_sum_exp(Value x, const Ints& axes) {
  const Value peak = reduce(x, Fold::max, axes);
  const Value shift = where(abs(peak) < HUGE_VAL, peak, 0);
  return log(reduce(exp(x - shift), Fold::sum, axes)) + shift;
}

Value position_of(const Call& c, Fold fold) {
  return arg_reduce(c[0], fold, c.integer("axis"), c.flag("keepdims") ? KeepDims::yes : KeepDims::no,
                    c.flag("select_last_index", 0) ? Tie::last : Tie::first);
}

Value hardmax(Value x, int64_t axis) {
  const Value positions = iota_along(x.graph(), x.dim(axis), axis, x.rank());
  return cast(equal(positions, arg_reduce(x, Fold::max, axis)), x.dtype());
}

void add_softmax_like(Operators& ops, const std::string& name, Value (*along)(Value, int64_t)) {
  // Before opset 13, all axes from the given one on count as one.
  ops.add(name, since(1), [along](Call& c) {
    const Shape shape = c[0].shape();
    const int64_t rank = c[0].rank();
    const int64_t axis = c.integer("axis") == rank ? rank : normalize_axis(c.integer("axis"), rank);
    Shape folded(shape.begin(), shape.begin() + axis);
    folded.push_back(element_count(shape, axis, rank));
    return reshape(along(reshape(c[0], folded), axis), shape);
  });
  ops.add(name, since(13), [along](Call& c) { return along(c[0], normalize_axis(c.integer("axis"), c[0].rank())); });
}

} // namespace

void add_reduce_ops(Operators& ops) {
  for (const auto& [name, fold] : {std::pair{"ReduceSum", Fold::sum},
                                   {"ReduceMean", Fold::mean},
                                   {"ReduceProd", Fold::product},
                                   {"ReduceMax", Fold::max},
                                   {"ReduceMin", Fold::min},
                                   {"ReduceSumSquare", Fold::sum_of_squares}}) {
    add_reduction(ops, name, [how = fold](Value x, const Ints& axes) { return reduce(x, how, axes); });
  }
  add_reduction(ops, "ReduceL1", [](Value x, const Ints& axes) { return reduce(abs(x), Fold::sum, axes); });
  add_reduction(ops, "ReduceL2", [](Value x, const Ints& axes) {
    return in_reals(x, [&](Value real) { return sqrt(reduce(real, Fold::sum_of_squares, axes)); });
  });
  add_reduction(ops, "ReduceLogSum", [](Value x, const Ints& axes) {
    return in_reals(x, [&](Value real) { return log(reduce(real, Fold::sum, axes)); });
  });
  add_reduction(ops, "ReduceLogSumExp", [](Value x, const Ints& axes) {
    return in_reals(x, [&](Value real) { return log_sum_exp(real, axes); });
  });

  ops.add("ArgMax", since(1), [](Call& c) { return position_of(c, Fold::max); });
  ops.add("ArgMin", since(1), [](Call& c) { return position_of(c, Fold::min); });

  add_softmax_like(ops, "Softmax", softmax);
  add_softmax_like(ops, "LogSoftmax", log_softmax);
  add_softmax_like(ops, "Hardmax", hardmax);
}

} // namespace ingot::translator
