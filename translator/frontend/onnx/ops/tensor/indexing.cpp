// Operators that read or write elements by index.
#include "ops/indexing/indexing.hpp"

#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/ports.hpp"
#include "ops/indexing/cache_update.hpp"
#include "ops/indexing/scatter.hpp"

namespace ingot::translator {
namespace {

Merge reduction_of(const Call& c) {
  const std::string name = c.string("reduction", "none");
  if (name == "none") return Merge::replace;
  if (name == "add") return Merge::add;
  if (name == "mul") return Merge::multiply;
  if (name == "max") return Merge::max;
  if (name == "min") return Merge::min;
  fail("{} is no reduction", quoted_name(name));
}

/// How a node's indices pair its data with its updates.
struct Pairing {
  std::function<Value(Value data, Value updates, Merge)> scatter;
  std::function<Value(Value data)> gather;
};

/// The mean of each element and its updates. Integers round down.
Value scatter_mean(Value data, Value updates, const Pairing& pairing) {
  const DType dtype = data.dtype();
  if (!is_float(dtype) && !is_integer(dtype)) fail("{} has no mean", to_string(dtype));
  const DType wide = is_float(dtype) || dtype == DType::u64 ? dtype : DType::i64;
  const auto ones = [&](Value like) { return full(like.graph(), like.shape(), 1, wide); };
  const Value counts = pairing.scatter(ones(data), ones(updates), Merge::add);
  if (is_float(dtype)) return pairing.scatter(data, updates, Merge::add) / counts;

  // The sum may overflow, but neither that of the quotients nor that of the remainders does.
  const auto sum_of = [&](MapOp op) {
    return pairing.scatter(elementwise(op, {cast(data, wide), counts}),
                           elementwise(op, {cast(updates, wide), pairing.gather(counts)}), Merge::add);
  };
  const Value rest = sum_of(MapOp::fmod);
  return cast(sum_of(MapOp::div) + (rest - elementwise(MapOp::mod, {rest, counts})) / counts, dtype);
}

Value scatter_updates(const Call& c, const Pairing& pairing) {
  if (c.string("reduction", "none") == "mean") return scatter_mean(c[0], c[2], pairing);
  return pairing.scatter(c[0], c[2], reduction_of(c));
}

Value scatter_along(Call& c) {
  const int64_t axis = c.integer("axis");
  const auto scatter = [&](Value x, Value updates, Merge how) { return scatter_elements(x, c[1], updates, axis, how); };
  return scatter_updates(c, {scatter, [&](Value x) { return gather_elements(x, c[1], axis); }});
}

Value scatter_at_coordinates(Call& c) {
  const auto scatter = [&](Value x, Value updates, Merge how) { return scatter_nd(x, c[1], updates, how); };
  return scatter_updates(c, {scatter, [&](Value x) { return gather_nd(x, c[1]); }});
}

Value tensor_scatter(Call& c) {
  const Value cache = c[0];
  const int64_t axis = normalize_axis(c.integer("axis"), cache.rank());
  const std::string mode = c.choice("mode", {"linear", "circular"});
  if (axis == 0) fail("its axis must not be that of the batch");
  const Dim& batch = cache.dim(0);
  const Dim steps = c[1].dim(axis);
  const Shape rows = around_axis(cache.shape(), axis);
  Shape update_shape = cache.shape();
  update_shape[axis] = steps;
  require_at_least(c.graph(), rows[1], steps, "the update is longer than the cache");

  const Value room = size_scalar(c.graph(), rows[1]);
  const Value starts = reshape(c.has_input(2) ? c[2] : full(c.graph(), {batch}, 0, DType::i64), {batch, 1, 1});
  if (mode == "linear") {
    require_all(starts >= 0, "the update starts before the cache", Status::index_out_of_range);
    require_all(starts <= room - size_scalar(c.graph(), steps), "the update passes the end of the cache",
                state_fed_by(c, 0) ? Status::bound_exceeded : Status::index_out_of_range);
    return update_cache(cache, c[1], starts, axis);
  }
  const Value positions = elementwise(MapOp::mod, {starts + iota(c.graph(), steps), room});
  const Value heads = reshape(iota(c.graph(), rows[0]), {batch, element_count(cache.shape(), 1, axis), 1});
  const Dim count = rows[0] * steps;
  return reshape(scatter(reshape(cache, {rows[0] * rows[1], rows[2]}), reshape(heads * room + positions, {count}),
                         reshape(conform(c[1], update_shape), {count, rows[2]}), 0),
                 cache.shape());
}

Value reverse_sequence(Call& c) {
  const Value x = c[0];
  const Ints axes = normalize_axes({c.integer("time_axis"), c.integer("batch_axis")}, x.rank());
  Shape column(x.rank(), 1);
  column[axes[1]] = x.dim(axes[1]);
  const Value lengths = reshape(c[1], column);
  require_all(logical_and(lengths >= 0, lengths <= size_scalar(c.graph(), x.dim(axes[0]))),
              "a length lies outside the time axis");
  const Value time = iota_along(c.graph(), x.dim(axes[0]), axes[0], x.rank());
  return gather_elements(x, expand(where(time < lengths, lengths - 1 - time, time), x.shape()), axes[0]);
}

Value one_hot(Call& c) {
  const int64_t rank = c[0].rank() + 1;
  const int64_t axis = normalize_axis(c.integer("axis"), rank);
  const Dim depth = output_extent(c, cast(c[1], DType::i64), {0, axis}, {}, 1);
  require_at_least(c.graph(), depth, 1, "its depth must be positive", Status::invalid_value);
  Value indices = unsqueeze(cast(c[0], DType::i64), {axis});
  if (c.opset() >= 11) indices = where(indices < 0, indices + size_scalar(c.graph(), depth), indices);
  // float32 compares in vectors, and tells apart the whole numbers below 2^24.
  const DType compared = depth.upper() < (1 << 24) ? DType::f32 : DType::i64;
  const Value is_hot = equal(cast(indices, compared), iota_along(c.graph(), depth, axis, rank, compared));
  const Values off_and_on = split(reshape(c[2], {2}), 0, {1, 1});
  return where(is_hot, off_and_on[1], off_and_on[0]);
}

/// With an axis that arrives at run time, it works along each and keeps one result.
Value running(const Call& c, Merge merge) {
  const auto along = [&](int64_t axis) {
    return cumulate(c[0], axis, merge, {.exclusive = c.flag("exclusive"), .reverse = c.flag("reverse")});
  };
  if (c[1].constant() != nullptr) return along(c.known_integer(1));
  const int64_t rank = c[0].rank();
  const Value axis = size_scalar(c.graph(), measure(c[1], -rank, rank - 1, "axis", Status::invalid_value));
  Value result = along(0);
  for (int64_t other = 1; other < rank; ++other) {
    const auto is = [&](int64_t number) { return equal(axis, static_cast<double>(number)); };
    result = where(logical_or(is(other), is(other - rank)), along(other), result);
  }
  return result;
}

} // namespace

void add_indexing_ops(Operators& ops) {
  ops.add("GatherElements", since(11), [](Call& c) { return gather_elements(c[0], c[1], c.integer("axis")); });
  ops.add("GatherND", since(11), [](Call& c) { return gather_nd(c[0], c[1], c.integer("batch_dims", 0)); });
  ops.add("Scatter", since(9), scatter_along);
  ops.add("ScatterElements", since(11), scatter_along);
  ops.add("ScatterND", since(11), scatter_at_coordinates);
  ops.add("TensorScatter", since(24), tensor_scatter);
  ops.add("ReverseSequence", since(10), reverse_sequence);
  ops.add("OneHot", since(9), one_hot);
  ops.add("CumSum", since(11), [](Call& c) { return running(c, Merge::add); });
  ops.add("CumProd", since(26), [](Call& c) { return running(c, Merge::multiply); });
}

} // namespace ingot::translator
