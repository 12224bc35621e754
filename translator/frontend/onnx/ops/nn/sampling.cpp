// Operators that read an image at places that the data chooses.
#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/ops/nn/window.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/elementwise/complex.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/vision/sample.hpp"

namespace ingot::translator {
namespace {

Interpolation interpolation_of(const Call& c) {
  const std::string mode = c.string("mode", "linear");
  if (mode == "nearest") return Interpolation::nearest;
  if (mode == "linear" || mode == "bilinear") return Interpolation::linear;
  if (mode == "cubic" || mode == "bicubic") return Interpolation::cubic;
  fail("{} is no interpolation mode", quoted_name(mode));
}

Padding padding_of(const Call& c, bool aligns_corners) {
  const std::string mode = c.string("padding_mode", "zeros");
  if (mode == "zeros") return Padding::constant;
  if (mode == "border") return Padding::edge;
  if (mode == "reflection") return aligns_corners ? Padding::reflect : Padding::symmetric;
  fail("{} is no padding mode", quoted_name(mode));
}

Value sample_any_type(Value images, Value points, Interpolation interpolation, Padding padding) {
  const DType dtype = images.dtype();
  if (!is_complex(dtype)) {
    const DType real = dtype == DType::f32 || byte_size(dtype) < 4 ? DType::f32 : DType::f64;
    if (dtype == DType::string) fail("it cannot interpolate strings");
    return cast(sample(cast(images, real), points, interpolation, padding), dtype);
  }
  Shape doubled = images.shape();
  doubled.back() = doubled.back() * 2;
  const Value parts = sample(reshape(complex_parts(images), doubled), points, interpolation, padding);
  return from_complex_parts(reshape(parts, {parts.dim(0), parts.dim(1), images.dim(-1), 2}));
}

Value grid_sample(Call& c) {
  const Value x = c[0];
  const int64_t axes = x.rank() - 2;
  if (axes < 1 || c[1].rank() != x.rank()) {
    fail(Status::shape_mismatch, "the grid {} does not fit {}", to_string(c[1].shape()), to_string(x.shape()));
  }
  const bool aligns = c.flag("align_corners", 0);
  const DType precision = x.dtype() == DType::f64 || x.dtype() == DType::c128 ? DType::f64 : c[1].dtype();
  const Value extents = sizes_vector(c.graph(), {x.shape().rbegin(), x.shape().rend() - 2}, precision);
  const Value grid = reshape(cast(c[1], precision), {x.dim(0), element_count(c[1].shape(), 1, 1 + axes), axes});
  const Value points = aligns ? (grid + 1) * 0.5 * (extents - 1) : ((grid + 1) * extents - 1) * 0.5;
  Shape shape = c[1].shape();
  shape.back() = x.dim(1);
  const Value sampled = sample_any_type(channels_last(x), points, interpolation_of(c), padding_of(c, aligns));
  return channels_first(reshape(sampled, shape));
}

Value affine_grid(Call& c) {
  const Value theta = c[0];
  const int64_t axes = c.axis_list_length(1) - 2;
  if (axes < 1) fail("its size must give a batch, channels and at least one axis of space");
  Shape shape(axes + 2, 1);
  shape[0] = theta.dim(0);
  shape.back() = axes;
  const Value matrices = conform(theta, {theta.dim(0), axes, axes + 1});
  const auto column = [&](int64_t number) { return reshape(slice(matrices, 2, number, 1), shape); };
  require_all(equal(slice(c[1], 0, 0, 1), size_scalar(c.graph(), theta.dim(0))), "its size names another batch",
              Status::shape_mismatch);

  Value grid = column(axes);
  for (int64_t axis = 1; axis <= axes; ++axis) {
    const Dim extent = output_extent(c, slice(c[1], 0, axis + 1, 1), {0, axis}, {}, 1);
    const Value twice = iota_along(c.graph(), extent, axis, axes + 2, theta.dtype()) * 2;
    const Value count = size_scalar(c.graph(), extent, theta.dtype());
    const Value place = c.flag("align_corners") ? twice / maximum(count - 1, 1) - 1 : (twice + 1) / count - 1;
    grid = grid + place * column(axes - axis);
  }
  return grid;
}

Value roi_align(Call& c) {
  const std::string mode = c.choice("mode", {"avg", "max"});
  const std::string mapping =
      c.string("coordinate_transformation_mode", c.opset() < 16 ? "output_half_pixel" : "half_pixel");
  Value boxes = c[1] * c.real("spatial_scale");
  if (mapping == "half_pixel") {
    boxes = boxes - 0.5;
  } else if (mapping == "output_half_pixel") {
    const Values corners = split(boxes, 1, {2, 2});
    boxes = concat({corners[0], maximum(corners[1], corners[0] + 1)}, 1);
  } else {
    fail("{} is no coordinate transformation mode", quoted_name(mapping));
  }
  const RegionGrid grid{mode == "avg" ? RegionPooling::mean_of_samples : RegionPooling::max_of_samples,
                        c.integer("output_height"), c.integer("output_width"), c.integer("sampling_ratio")};
  return channels_first(pool_regions(channels_last(c[0]), boxes, c[2], grid));
}

Value max_roi_pool(Call& c) {
  const Ints cells = c.integers("pooled_shape");
  if (cells.size() != 2) fail("its pooled_shape needs 2 numbers");
  const Values parts = split(c[1], 1, {1, 4});
  return channels_first(pool_regions(channels_last(c[0]), parts[1] * c.real("spatial_scale"),
                                     cast(squeeze(parts[0], {1}), DType::i64),
                                     {RegionPooling::max_of_pixels, cells[0], cells[1]}));
}

/// Where each tap of each output would read without its offset, as [outputs, taps, axes].
Value regular_taps(const Call& c, const Shape& outputs, const Shape& taps) {
  const auto axes = static_cast<int64_t>(taps.size());
  const Ints strides = c.integers("strides", Ints(axes, 1));
  const Ints dilations = c.integers("dilations", Ints(axes, 1));
  const Ints pads = c.integers("pads", Ints(2 * axes, 0));
  if (std::ssize(strides) != axes || std::ssize(dilations) != axes || std::ssize(pads) != 2 * axes) {
    fail("its strides, dilations or pads do not fit {} axes of space", axes);
  }
  Shape shape = outputs;
  shape.insert(shape.end(), taps.begin(), taps.end());
  Values coordinates;
  for (int64_t axis = 0; axis < axes; ++axis) {
    if (strides[axis] < 1) fail("its strides must be positive");
    const Dim room = pads[axis] + c[0].dim(2 + axis) + pads[axes + axis] - (taps[axis] - 1) * dilations[axis] - 1;
    require_equal(c.graph(), outputs[axis], floor_div(room, strides[axis]) + 1, "its offsets do not fit its output");
    const auto steps = [&](int64_t along, int64_t length) {
      return iota_along(c.graph(), shape[along], along, 2 * axes, c[0].dtype()) * static_cast<double>(length);
    };
    coordinates.push_back(steps(axis, strides[axis]) + steps(axes + axis, dilations[axis]) -
                          static_cast<double>(pads[axis]));
    coordinates.back() = expand(coordinates.back(), shape);
  }
  return reshape(stack(coordinates, -1), {element_count(outputs), element_count(taps), axes});
}

/// Samples what each tap reads, which leaves a matrix product.
Value deformable_conv(Call& c) {
  const Value x = c[0];
  const Value weights = c[1];
  const int64_t axes = x.rank() - 2;
  const int64_t groups = c.integer("group", 1);
  const int64_t bundles = c.integer("offset_group", 1);
  if (axes < 1 || weights.rank() != x.rank() || c[2].rank() != x.rank() || groups < 1 || bundles < 1) {
    fail(Status::shape_mismatch, "its input, weights, offsets and groups do not fit together");
  }
  const Shape outputs(c[2].shape().begin() + 2, c[2].shape().end());
  const Shape window = to_shape(read_taps(c, weights));
  const Dim& batch = x.dim(0);
  const Dim pixels = element_count(outputs);
  const Dim taps = element_count(window);

  Shape bundled = x.shape();
  bundled[0] = batch * bundles;
  bundled[1] = floor_div(x.dim(1), bundles);
  const Value places =
      move_axis(reshape(c[2], {bundled[0], taps, axes, pixels}), 3, 1) + regular_taps(c, outputs, window);
  const Value points = reshape(slice(places, 3, axes - 1, axes, -1), {bundled[0], pixels * taps, axes});
  Value read = sample(channels_last(reshape(x, bundled)), points, Interpolation::linear, Padding::constant);
  read = reshape(read, {batch, bundles, pixels, taps, bundled[1]});
  if (c.has_input(4)) read = read * move_axis(reshape(c[4], {batch, bundles, taps, pixels, 1}), 3, 2);

  const Dim& depth = weights.dim(1);
  const Dim each = floor_div(weights.dim(0), groups);
  const Value rows = move_axis(reshape(move_axis(read, 1, 3), {batch * pixels, taps, groups, depth}), 2, 0);
  const Value filters = transpose(reshape(weights, {groups, each, depth, taps}), {0, 3, 2, 1});
  const Value product =
      matmul(reshape(rows, {groups, batch * pixels, taps * depth}), reshape(filters, {groups, taps * depth, each}));
  Shape shape = outputs;
  shape.insert(shape.begin(), batch);
  shape.push_back(weights.dim(0));
  const Value result = reshape(move_axis(product, 0, 1), shape);
  return channels_first(c.has_input(3) ? result + conform(c[3], {weights.dim(0)}) : result);
}

} // namespace

void add_sampling_ops(Operators& ops) {
  ops.add("GridSample", since(16), grid_sample);
  ops.add("GridSample", microsoft(), grid_sample);
  ops.add("AffineGrid", since(20), affine_grid);
  ops.add("RoiAlign", since(10), roi_align);
  ops.add("MaxRoiPool", since(1), max_roi_pool);
  ops.add("DeformConv", since(19), deformable_conv);
}

} // namespace ingot::translator
