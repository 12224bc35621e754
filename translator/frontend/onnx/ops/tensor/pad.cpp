// Operators that grow or crop a tensor at the ends of its axes.
#include "ops/indexing/pad.hpp"

#include "frontend/onnx/extents.hpp"

namespace ingot::translator {
namespace {

Padding padding_of(const Call& c) {
  const std::string mode = c.string("mode");
  if (mode == "constant") return Padding::constant;
  if (mode == "edge") return Padding::edge;
  if (mode == "reflect") return Padding::reflect;
  if (mode == "wrap") return Padding::wrap;
  fail("{} is no padding mode", quoted_name(mode));
}

Value pad_by(const Call& c, Value amounts, const Ints& axes, Value filler) {
  const Value x = c[0];
  const int64_t count = std::ssize(axes);
  amounts = conform(amounts, {2 * count});
  Shape before(x.rank(), 0);
  Shape after = before;
  const auto known = known_sizes(amounts);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = axes[i];
    if (known) {
      before[axis] = (*known)[i];
      after[axis] = (*known)[count + i];
      continue;
    }
    const Value leading = slice(amounts, 0, i, 1);
    const Value sum = leading + size_scalar(c.graph(), x.dim(axis)) + slice(amounts, 0, count + i, 1);
    const Dim total = output_extent(c, sum, {0, axis}, {}, 1);
    // Beyond these, nothing of the input is left either way.
    const int64_t least = -x.dim(axis).upper();
    before[axis] = measure(clamp(leading, double(least), double(total.upper())), least, total.upper(), "pad");
    after[axis] = total - x.dim(axis) - before[axis];
  }
  return pad(x, before, after, padding_of(c), filler);
}

Value pad_by_attributes(Call& c) {
  const Value amounts = c.constant(Tensor::of_integers(c.integers(c.opset() < 2 ? "paddings" : "pads")));
  return pad_by(c, amounts, axis_range(0, c[0].rank()), scalar(c.graph(), c.real("value"), c[0].dtype()));
}

Value pad_by_inputs(Call& c) {
  const Ints axes = c.has_input(3) ? c.known_axis_list(3) : axis_range(0, c[0].rank());
  const bool has_filler = c.has_input(2) && element_count(c[2].shape()) != 0;
  return pad_by(c, c[1], normalize_axes(axes, c[0].rank()), has_filler ? c[2] : Value{});
}

Value center_crop_pad(Call& c) {
  const Value x = c[0];
  const Ints axes = normalize_axes(c.integers("axes", axis_range(0, x.rank())), x.rank());
  const Value sizes = conform(c[1], {std::ssize(axes)});
  Shape before(x.rank(), 0);
  Shape after = before;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = axes[i];
    const Dim growth = output_extent(c, slice(sizes, 0, i, 1), {0, axis}, {}, 1) - x.dim(axis);
    before[axis] = floor_div(max(growth, 0), 2) - floor_div(max(-growth, 0), 2);
    after[axis] = growth - before[axis];
  }
  return pad(x, before, after);
}

} // namespace

void add_pad_ops(Operators& ops) {
  ops.add("Pad", since(1), pad_by_attributes);
  ops.add("Pad", since(11), pad_by_inputs);
  ops.add("CenterCropPad", since(18), center_crop_pad);
}

} // namespace ingot::translator
