// Slice and Split, at positions that are known now or only at run time.
#include <algorithm>

#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/extents.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/scatter.hpp"

namespace ingot::translator {
namespace {

/// Scalars of type int64.
struct Cut {
  Value start;
  Value end;
  Value step;
};

Value slice_at_run_time(const Call& c, Value x, int64_t axis, const Cut& cut) {
  const int64_t most = x.dim(axis).upper();
  const Value extent = size_scalar(c.graph(), x.dim(axis));
  const Value step = clamp(cut.step, double(-most - 1), double(most + 1));
  require_all(logical_not(equal(step, 0)), "a step is zero");
  const Value backwards = cast(step < 0, DType::i64);
  const auto position = [&](Value index, Operand first) {
    return minimum(maximum(index + cast(index < 0, DType::i64) * extent, first), extent - backwards);
  };
  const Value from = position(cut.start, 0);
  const Value count = maximum((position(cut.end, -backwards) - from + step - 1 + backwards * 2) / step, 0);

  const Dim stride = measure(step, -most - 1, most + 1, "step");
  int64_t longest = most;
  if (stride.is_constant()) {
    const auto distance = stride.value() > 0 ? constant_distance(cut.start, cut.end) : std::nullopt;
    longest = ceil_div(std::clamp<int64_t>(distance.value_or(most), 0, most), std::abs(stride.value())).value();
  }
  const Dim size = output_extent(c, count, {0, axis}, longest, 1);
  return slice(x, axis, measure(maximum(from, 0), 0, most, "start"), size, stride);
}

Value slice_axis(const Call& c, Value x, int64_t axis, const Cut& cut) {
  const auto start = known_size(cut.start);
  const auto end = known_size(cut.end);
  const auto step = known_size(cut.step);
  if (start && end && step && step->is_constant()) return slice_range(x, axis, *start, *end, step->value());
  return slice_at_run_time(c, x, axis, cut);
}

Value slice_axes(Call& c) {
  const auto operand = [&](const std::string& name, size_t index, const Ints& otherwise) {
    if (!c.has_input(index)) return c.constant(Tensor::of_integers(c.integers(name, otherwise)));
    return reshape(c[index], {c.axis_list_length(index)});
  };
  Value starts = operand("starts", 1, {});
  Value ends = operand("ends", 2, {});
  const int64_t count = starts.dim(0).value();
  const Value axes = operand("axes", 3, axis_range(0, count));
  Value steps = operand("steps", 4, Ints(count, 1));
  if (ends.dim(0) != count || axes.dim(0) != count || steps.dim(0) != count) {
    fail("its starts, ends, axes and steps differ in length");
  }

  Value x = c[0];
  if (count > x.rank()) fail("it cuts {} axes of {}", count, to_string(x.shape()));
  if (axes.constant() == nullptr) {
    // Any axis may be cut, and those that are not named are taken whole.
    const auto for_each_axis = [&](Value given, int64_t otherwise) {
      return scatter(c.constant(Tensor::of_integers(Ints(x.rank(), otherwise))), axes, cast(given, DType::i64), 0);
    };
    starts = for_each_axis(starts, 0);
    ends = for_each_axis(ends, INT64_MAX);
    steps = for_each_axis(steps, 1);
  }
  const Ints cut_axes =
      axes.constant() != nullptr ? normalize_axes(axes.constant()->integers(), x.rank()) : axis_range(0, x.rank());
  for (int64_t i = 0; i < std::ssize(cut_axes); ++i) {
    x = slice_axis(c, x, cut_axes[i], {element_of(starts, i), element_of(ends, i), element_of(steps, i)});
  }
  return x;
}

void require_a_size_for_each_output(const Call& c, size_t count) {
  if (count != c.output_count()) fail("it has {} sizes for {} outputs", count, c.output_count());
}

Shape given_parts(const Call& c, int64_t axis) {
  const int64_t count = part_count(c, 1);
  require_a_size_for_each_output(c, count);
  Shape sizes;
  for (int64_t i = 0; i < count; ++i) {
    sizes.push_back(output_extent(c, element_of(c[1], i), {size_t(i), axis}, c[0].dim(axis).upper(), 1));
  }
  return sizes;
}

Values split_parts(Call& c) {
  const int64_t axis = normalize_axis(c.integer("axis", 0), c[0].rank());
  if (c.has("num_outputs")) require_a_size_for_each_output(c, c.integer("num_outputs"));
  if (c.has_input(1) && element_count(c[1].shape()) != 0) return split(c[0], axis, given_parts(c, axis));
  if (c.has("split")) {
    const Shape sizes = to_shape(c.integers("split"));
    require_a_size_for_each_output(c, sizes.size());
    return split(c[0], axis, sizes);
  }
  const auto count = static_cast<int64_t>(c.output_count());
  const Dim& extent = c[0].dim(axis);
  const Dim each = c.opset() >= 18 ? ceil_div(extent, count) : floor_div(extent, count);
  std::vector<Dim> sizes(count, each);
  if (c.opset() >= 18) {
    for (int64_t i = 0; i < count; ++i) sizes[i] = min(each, max(extent - each * i, 0));
  }
  return split(c[0], axis, sizes);
}

} // namespace

void add_slice_ops(Operators& ops) {
  ops.add("Slice", since(1), slice_axes);
  ops.add("DynamicSlice", since(1), slice_axes);
  ops.add("Split", since(1), split_parts);
}

} // namespace ingot::translator
