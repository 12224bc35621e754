// The operations that rearrange a tensor, or work along its axes.
#include <algorithm>

#include "node.hpp"

namespace ingot::graph {
namespace {

Ints checked_axes(const Var& x, const Axes& axes, int64_t added = 0) {
  Ints list;
  explaining(describe(x), [&] { list = translator::normalize_axes(axes.list, x.ndim() + added); });
  return list;
}

Var reduction(const std::string& name, const Var& x, const Axes& axes, KeepDims keep) {
  const Vars inputs = axes.list.empty() ? Vars{x} : Vars{x, integers(checked_axes(x, axes))};
  return apply(name, inputs, {{"keepdims", keep == keepdims}});
}

Var position_of(const std::string& name, const Var& x, std::optional<int64_t> axis, KeepDims keep) {
  if (axis) return apply(name, {x}, {{"axis", checked_axes(x, *axis)[0]}, {"keepdims", keep == keepdims}});
  const Var position = position_of(name, x.flatten(), 0, {});
  return keep == keepdims ? position.reshape(Shape(x.ndim(), 1)) : position;
}

/// A vector that holds the named dimension, from the oldest part of `x` that has it.
Var named_extent(const Var& x, const std::string& name) {
  for (const Var& part : needed_values({x}, [](const Var&) { return false; })) {
    const Shape extents = VarAccess::type(part).shape.value_or(Shape{});
    const int64_t axis = std::find(extents.begin(), extents.end(), Extent(name)) - extents.begin();
    if (!name.empty() && axis < std::ssize(extents)) return apply("Gather", {shape(part), integers({axis})});
  }
  fail("nothing that {} is made from has the dimension {}; use -1, or reshape to a Var", describe(x),
       quoted_name(name));
}

} // namespace

Var Var::reshape(const Shape& to) const {
  Ints fixed;
  for (const Extent& extent : to) {
    if (extent.size) fixed.push_back(*extent.size);
  }
  if (fixed.size() == to.size()) return reshape(integers(fixed));
  Vars extents;
  for (const Extent& extent : to)
    extents.push_back(extent.size ? integers({*extent.size}) : named_extent(*this, extent.name));
  return reshape(concat(extents));
}

Var Var::reshape(const Var& to) const { return apply("Reshape", {*this, to}, {{"allowzero", 1}}); }

Var Var::flatten() const { return reshape({-1}); }

Var Var::transpose(const Axes& order) const {
  if (order.list.empty()) return ndim() < 2 ? *this : apply("Transpose", {*this});
  if (std::ssize(order.list) != ndim())
    fail("the order {} does not fit {}", translator::to_string(order.list), describe(*this));
  return apply("Transpose", {*this}, {{"perm", checked_axes(*this, order)}});
}

Var Var::squeeze(const Axes& axes) const {
  Ints list = checked_axes(*this, axes);
  for (int64_t axis = 0; axes.list.empty() && axis < ndim(); ++axis) {
    if (shape()[axis].size == 1) list.push_back(axis);
  }
  return list.empty() ? *this : apply("Squeeze", {*this, integers(list)});
}

Var Var::sum(const Axes& axes, KeepDims keep) const {
  return reduction("ReduceSum", dtype() == ElementType::boolean ? astype<int64_t>() : *this, axes, keep);
}
Var Var::mean(const Axes& axes, KeepDims keep) const { return reduction("ReduceMean", *this, axes, keep); }
Var Var::min(const Axes& axes, KeepDims keep) const { return reduction("ReduceMin", *this, axes, keep); }
Var Var::max(const Axes& axes, KeepDims keep) const { return reduction("ReduceMax", *this, axes, keep); }
Var Var::prod(const Axes& axes, KeepDims keep) const { return reduction("ReduceProd", *this, axes, keep); }
Var Var::any(const Axes& axes, KeepDims keep) const { return astype<bool>().sum(axes, keep) > 0; }
Var Var::all(const Axes& axes, KeepDims keep) const { return (!astype<bool>()).sum(axes, keep) == 0; }
Var Var::argmin(std::optional<int64_t> axis, KeepDims keep) const { return position_of("ArgMin", *this, axis, keep); }
Var Var::argmax(std::optional<int64_t> axis, KeepDims keep) const { return position_of("ArgMax", *this, axis, keep); }

Var softmax(const Var& x, int64_t axis) { return apply("Softmax", {x}, {{"axis", axis}}); }
Var log_softmax(const Var& x, int64_t axis) { return apply("LogSoftmax", {x}, {{"axis", axis}}); }
Var cumsum(const Var& x, int64_t axis) { return apply("CumSum", {x, constant(checked_axes(x, axis)[0])}); }
Var einsum(const std::string& equation, const Vars& operands) {
  return apply("Einsum", operands, {{"equation", equation}});
}

Var shape(const Var& x) { return apply("Shape", {x}); }

Var expand_dims(const Var& x, const Axes& axes) {
  return axes.list.empty() ? x : apply("Unsqueeze", {x, integers(checked_axes(x, axes, std::ssize(axes.list)))});
}

Var broadcast_to(const Var& x, const Var& extents) { return apply("Expand", {x, extents}); }

Var concat(const Vars& parts, int64_t axis) { return apply("Concat", parts, {{"axis", axis}}); }

Var stack(const Vars& parts, int64_t axis) {
  Vars widened;
  for (const Var& part : parts) widened.push_back(expand_dims(part, axis));
  return concat(widened, axis);
}

} // namespace ingot::graph
