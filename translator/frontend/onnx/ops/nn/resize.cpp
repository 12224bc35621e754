// Resize and Upsample. Which inputs each output reads is worked out in the graph, so it folds to tables wherever the
// sizes are fixed. The arithmetic is float32, as in the runtimes that models are tuned on, except for what is blended
// in float64.
#include <algorithm>
#include <cmath>

#include "frontend/onnx/extents.hpp"
#include "ops/elementwise/complex.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/vision/resample.hpp"

namespace ingot::translator {
namespace {

struct Axis {
  int64_t index;
  Dim inputs;
  Dim outputs{};
  Value scale{};
  Value length{}; ///< What `outputs` is before it is rounded.
  Value crop_start{};
  Value crop_end{};
};

std::string mode_of(const Call& c) { return c.choice("mode", {"nearest", "linear", "bilinear", "cubic"}); }

/// The type of positions and weights, which is also the one in which elements are blended.
DType precision(const Call& c) {
  const DType dtype = c[0].dtype();
  const bool is_wide = dtype == DType::f64 || dtype == DType::c128 || (is_integer(dtype) && byte_size(dtype) >= 4);
  return is_wide && mode_of(c) != "nearest" ? DType::f64 : DType::f32;
}

Value real(const Call& c, const Dim& size) { return size_scalar(c.graph(), size, precision(c)); }

/// Always in float32, so that a result's shape does not depend on its type.
Value scaled_extent(const Call& c, const Axis& axis) {
  return size_scalar(c.graph(), axis.inputs, DType::f32) * cast(axis.scale, DType::f32);
}

Value entry(Value vector, size_t position) { return reshape(slice(vector, 0, static_cast<int64_t>(position), 1), {}); }
Value ceiling(Value x) { return elementwise(MapOp::ceil, {x}); }
bool is_given(const Call& c, size_t index) { return c.has_input(index) && element_count(c[index].shape()) != 0; }

bool is_early(const Call& c) { return c.op() != "Resize" || c.opset() < 11; }

std::string mapping_of(const Call& c) {
  return c.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"},
                  is_early(c) ? "asymmetric" : "half_pixel");
}

std::string rounding_of(const Call& c) {
  return c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

std::vector<Axis> axes_of(const Call& c) {
  std::vector<Axis> axes;
  for (const int64_t axis : normalize_axes(c.integers("axes", axis_range(0, c[0].rank())), c[0].rank())) {
    axes.push_back({axis, c[0].dim(axis)});
  }
  return axes;
}

void apply_scales(const Call& c, std::vector<Axis>& axes, Value scales, size_t operand) {
  scales = conform(cast(scales, precision(c)), {std::ssize(axes)});
  require_all(scales > 0, "its scales must be positive");
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    axis.scale = entry(scales, i);
    axis.length = real(c, axis.inputs) * axis.scale;
    std::optional<int64_t> most;
    if (const Tensor* known = axis.scale.constant()) {
      const double largest = static_cast<double>(axis.inputs.upper()) * known->real(0);
      if (largest > INT32_MAX) fail("a scale of {} is too large", known->real(0));
      most = std::llround(std::ceil(largest));
      // A clip has no longest length, so its extent must not pass through float32.
      const std::optional<ClipLength>& clip = c.model().clip;
      if (clip && clip->stretches(axis.inputs) && known->real(0) == std::floor(known->real(0))) {
        axis.outputs = axis.inputs * known->integer(0);
        continue;
      }
    }
    axis.outputs = output_extent(c, floor(scaled_extent(c, axis)), {0, axis.index}, most, operand);
  }
}

void keep_aspect_ratio(const Call& c, std::vector<Axis>& axes, Value sizes, const std::string& policy) {
  const auto wanted = known_sizes(sizes);
  Value scale;
  int64_t most_scale = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Value own = cast(entry(sizes, i), precision(c)) / real(c, axes[i].inputs);
    scale = !scale ? own : policy == "not_larger" ? minimum(scale, own) : maximum(scale, own);
    if (wanted) most_scale = std::max(most_scale, ceil_div((*wanted)[i], max(axes[i].inputs, 1)).upper());
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    std::optional<int64_t> most;
    if (wanted) most = policy == "not_larger" ? (*wanted)[i].upper() : (axis.inputs * most_scale).upper();
    axis.scale = scale;
    axis.length = real(c, axis.inputs) * scale;
    axis.outputs = output_extent(c, floor(scaled_extent(c, axis) + 0.5), {0, axis.index}, most, 3);
  }
}

void apply_sizes(const Call& c, std::vector<Axis>& axes, const std::string& policy) {
  const Value sizes = conform(c[3], {std::ssize(axes)});
  if (policy != "stretch") return keep_aspect_ratio(c, axes, sizes, policy);
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    axis.outputs = output_extent(c, entry(sizes, i), {0, axis.index}, {}, 3);
    axis.length = real(c, axis.outputs);
    axis.scale = axis.outputs == axis.inputs ? real(c, 1) : axis.length / real(c, axis.inputs);
  }
}

bool is_known_as(Value x, double number) { return x.constant() != nullptr && x.constant()->real(0) == number; }

bool stays(const Axis& axis) {
  const bool is_whole = !axis.crop_start || (is_known_as(axis.crop_start, 0) && is_known_as(axis.crop_end, 1));
  return is_whole && always_equal(axis.inputs, axis.outputs) && is_known_as(axis.scale, 1);
}

/// Where each output lies among the inputs, as a column.
Value positions(const Call& c, const Axis& axis) {
  const std::string mapping = mapping_of(c);
  const Value output = iota_along(c.graph(), axis.outputs, 0, 2, precision(c));
  const Value last = real(c, axis.inputs) - 1;
  const Value gaps = real(c, axis.outputs) - 1;
  const Value has_several = gaps > 0;
  if (mapping == "asymmetric") return output / axis.scale;
  if (mapping == "align_corners") return where(has_several, output * last / gaps, 0);
  if (mapping == "tf_crop_and_resize") {
    const Value spread = axis.crop_start * last + output * (axis.crop_end - axis.crop_start) * last / gaps;
    return where(has_several, spread, (axis.crop_start + axis.crop_end) * 0.5 * last);
  }
  const Value center = (output + 0.5) / axis.scale;
  if (mapping == "tf_half_pixel_for_nn") return center;
  if (mapping == "half_pixel") return center - 0.5;
  if (mapping == "pytorch_half_pixel") return where(has_several, center - 0.5, 0);
  return real(c, axis.inputs) / 2 * (1 - real(c, axis.outputs) / axis.length) + center - 0.5;
}

Value nearest(const Call& c, const Axis& axis, Value position) {
  if (is_early(c)) return where(axis.scale < 1, ceiling(position), floor(position));
  const std::string rounding = rounding_of(c);
  if (rounding == "floor") return floor(position);
  if (rounding == "ceil") return ceiling(position);
  return rounding == "round_prefer_floor" ? ceiling(position - 0.5) : floor(position + 0.5);
}

Value clamped_indices(const Call& c, const Axis& axis, Value whole) {
  return clamp(cast(whole, DType::i32), 0, size_scalar(c.graph(), axis.inputs - 1, DType::i32));
}

/// How many inputs on each side of a position count, for a filter that is widened when it shrinks an axis.
Dim widened_reach(const Axis& axis, int64_t radius) {
  if (const Tensor* scale = axis.scale.constant(); scale != nullptr && axis.outputs != 0) {
    return std::llround(std::ceil(static_cast<double>(radius) / std::min(scale->real(0), 1.0)));
  }
  return max(ceil_div(2 * radius * axis.inputs, max(2 * axis.outputs - 1, 1)), radius);
}

Value cubic_weight(Value d, double a) {
  return where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, where(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

ResampledAxis blended(const Call& c, const Axis& axis, Value position, bool cubic) {
  const bool antialias = c.flag("antialias", 0);
  const bool excludes = c.flag("exclude_outside", 0);
  const int64_t radius = cubic ? 2 : 1;
  const Dim reach = antialias ? widened_reach(axis, radius) : radius;
  const Value read = floor(position) + (iota(c.graph(), 2 * reach, precision(c)) - real(c, reach - 1));
  const Value distance = antialias ? abs(read - position) * minimum(axis.scale, 1) : abs(read - position);
  Value weights = cubic ? cubic_weight(distance, c.real("cubic_coeff_a", -0.75)) : relu(1 - distance);
  if (excludes) weights = where(logical_and(read >= 0, read < real(c, axis.inputs)), weights, 0);
  if (antialias || excludes) {
    const Value total = reduce(weights, Fold::sum, {1});
    weights = weights / where(equal(total, 0), 1, total);
  }
  return {axis.index, clamped_indices(c, axis, read), weights};
}

Value blend(Value x, const std::vector<ResampledAxis>& tables) {
  if (is_float(x.dtype()) || tables.empty()) return resample(x, tables);
  if (is_complex(x.dtype())) return from_complex_parts(resample(complex_parts(x), tables));
  if (!is_integer(x.dtype())) fail("it cannot interpolate {}", to_string(x.dtype()));
  const Value reals = resample(cast(x, tables[0].weights.dtype()), tables);
  const auto lowest = static_cast<double>(lowest_integer(x.dtype()));
  return cast(clamp(round(reals), lowest, static_cast<double>(highest_integer(x.dtype()))), x.dtype());
}

Value extrapolation(const Call& c) {
  const DType dtype = c[0].dtype();
  const double number = c.real("extrapolation_value");
  if (!is_complex(dtype)) return scalar(c.graph(), number, dtype);
  return from_complex_parts(c.constant(Tensor::of_reals({number, 0}, dtype == DType::c64 ? DType::f32 : DType::f64)));
}

Value resize_axes(const Call& c, std::vector<Axis> axes) {
  const std::string mode = mode_of(c);
  std::erase_if(axes, stays);
  std::sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) { return a.index < b.index; });
  std::vector<ResampledAxis> tables;
  Values outside;
  for (const Axis& axis : axes) {
    require_at_least(c.graph(), axis.inputs, min(axis.outputs, 1), "it cannot enlarge an empty axis");
    const Value position = positions(c, axis);
    tables.push_back(mode == "nearest" ? ResampledAxis{axis.index, clamped_indices(c, axis, nearest(c, axis, position))}
                                       : blended(c, axis, position, mode == "cubic"));
    if (!axis.crop_start) continue;
    Shape column(c[0].rank() - axis.index, 1);
    column[0] = axis.outputs;
    outside.push_back(reshape(logical_or(position<0, position> real(c, axis.inputs - 1)), column));
  }
  Value result = mode == "nearest" ? resample(c[0], tables) : blend(c[0], tables);
  for (const Value mask : outside) result = where(mask, extrapolation(c), result);
  return result;
}

Value scaled(const Call& c, Value scales) {
  std::vector<Axis> axes = axes_of(c);
  apply_scales(c, axes, scales, 1);
  return resize_axes(c, std::move(axes));
}

Value resize(Call& c) {
  std::vector<Axis> axes = axes_of(c);
  const std::string policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}, "stretch");
  // Exporters write these whatever the mode, and each serves only some.
  c.ignore({"nearest_mode", "antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value"});
  c.ignore_input(1);
  if (is_given(c, 2) == is_given(c, 3)) fail("it needs either scales or sizes");
  if (is_given(c, 2)) {
    apply_scales(c, axes, c[2], 2);
  } else {
    apply_sizes(c, axes, policy);
  }
  if (mapping_of(c) == "tf_crop_and_resize") {
    const Value crop = is_given(c, 1) ? conform(cast(c[1], precision(c)), {2 * std::ssize(axes)}) : Value{};
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].crop_start = crop ? entry(crop, i) : real(c, 0);
      axes[i].crop_end = crop ? entry(crop, axes.size() + i) : real(c, 1);
    }
  }
  return resize_axes(c, std::move(axes));
}

} // namespace

void add_resize_ops(Operators& ops) {
  ops.add("Upsample", since(1), [](Call& c) {
    return scaled(c, c.constant(Tensor::of_reals({1, 1, c.real("height_scale"), c.real("width_scale")})));
  });
  ops.add("Upsample", since(7), [](Call& c) { return scaled(c, c.constant(Tensor::of_reals(c.reals("scales")))); });
  ops.add("Upsample", since(9), [](Call& c) { return scaled(c, c[1]); });
  ops.add("Resize", since(10), [](Call& c) { return scaled(c, c[1]); });
  ops.add("Resize", since(11), resize);
}

} // namespace ingot::translator
