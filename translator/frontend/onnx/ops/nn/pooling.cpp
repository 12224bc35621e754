// Pools, and the inverse of MaxPool.
#include "frontend/onnx/ops/nn/window.hpp"
#include "ops/dense/pool.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/scatter.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

Window pool_window(const Call& c, Shape* pads_after = nullptr) {
  return read_window(c, c[0].shape(), c.integers("kernel_shape"), pads_after);
}

Value pool_planes(Value x, Pooling pooling, const Window& window) {
  return channels_first(pool(channels_last(x), pooling, window));
}

Value pool_globally(Value x, Fold fold) { return reduce(x, fold, axis_range(2, std::max<int64_t>(x.rank(), 2))); }

Value column_major(Value positions, const Shape& space) {
  Value result = scalar(positions.graph(), 0, DType::i64);
  for (auto extent = space.rbegin(); extent != space.rend(); ++extent) {
    const Value size = size_scalar(positions.graph(), max(*extent, 1));
    result = result * size + elementwise(MapOp::mod, {positions, size});
    positions = positions / size;
  }
  return result;
}

Results max_pool(Call& c) {
  const Value x = c[0];
  const Window window = pool_window(c);
  const Value largest = pool_planes(x, Pooling::max, window);
  const bool counts_by_column = c.flag("storage_order", 0);
  if (!c.wants_output(1)) return largest;

  const Shape space(x.shape().begin() + 2, x.shape().end());
  Value positions = pool_planes(x, Pooling::arg_max, window);
  if (counts_by_column) positions = column_major(positions, space);
  Shape planes(x.rank(), 1);
  std::copy_n(x.shape().begin(), 2, planes.begin());
  return Values{largest, positions + reshape(iota(c.graph(), element_count(planes)), planes) *
                                         size_scalar(c.graph(), element_count(space))};
}

Value average_pool(Call& c) {
  const Value x = c[0];
  Shape pads_after;
  const Window window = pool_window(c, &pads_after);
  if (!c.flag("count_include_pad", 0) || window.stays_inside(channels_last(x).shape())) {
    return pool_planes(x, Pooling::average, window);
  }

  // The declared padding counts, but not what the last window of ceil_mode overhangs.
  const Value sums = pool_planes(x, Pooling::sum, window);
  Shape padded(x.rank(), 1);
  Window over_padded = window;
  for (int64_t i = 0; i < window.rank(); ++i) {
    padded[i + 1] = x.dim(i + 2) + window.axes[i].pad + pads_after[i];
    over_padded.axes[i].pad = 0;
  }
  if (!c.flag("ceil_mode", 0) || over_padded.stays_inside(padded))
    return sums / static_cast<double>(window.tap_count());
  return sums / channels_first(pool(full(c.graph(), padded, 1, x.dtype()), Pooling::sum, over_padded));
}

Value lp_norm(const Call& c, const std::function<Value(Value)>& sum) {
  const double p = c.opset() < 2 ? c.real("p") : static_cast<double>(c.integer("p"));
  if (p == 1) return sum(abs(c[0]));
  if (p == 2) return sqrt(sum(c[0] * c[0]));
  return pow(sum(pow(abs(c[0]), p)), 1 / p);
}

Value max_unpool(Call& c) {
  const Value x = c[0];
  const Window window = read_transposed_window(c, x.shape(), c.integers("kernel_shape"));
  Shape implied{x.dim(0), x.dim(1)};
  for (const WindowAxis& axis : window.axes) implied.push_back(axis.outputs);
  const Shape wanted = c.has_input(2) ? c.sizes(2) : implied;
  if (wanted.size() != implied.size())
    fail(Status::shape_mismatch, "output_shape {} does not fit {}", to_string(wanted), to_string(x.shape()));

  const auto flat = [](Value value) { return reshape(value, {element_count(value.shape())}); };
  const Value zeros = full(c.graph(), {element_count(wanted)}, 0, x.dtype());
  return reshape(scatter(zeros, flat(conform(c[1], x.shape())), flat(x), 0), wanted);
}

} // namespace

void add_pooling_ops(Operators& ops) {
  ops.add("MaxPool", since(1), max_pool);
  ops.add("MaxUnpool", since(9), max_unpool);
  ops.add("AveragePool", since(1), average_pool);
  ops.add("LpPool", since(1), [](Call& c) {
    return lp_norm(c, [&](Value powers) { return pool_planes(powers, Pooling::sum, pool_window(c)); });
  });
  ops.add("GlobalMaxPool", since(1), [](Call& c) { return pool_globally(c[0], Fold::max); });
  ops.add("GlobalAveragePool", since(1), [](Call& c) { return pool_globally(c[0], Fold::mean); });
  ops.add("GlobalLpPool", since(1),
          [](Call& c) { return lp_norm(c, [](Value powers) { return pool_globally(powers, Fold::sum); }); });
}

} // namespace ingot::translator
