// Operators that move blocks of pixels between the channels and space.
#include "frontend/onnx/extents.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/scatter.hpp"

namespace ingot::translator {
namespace {

int64_t block_size(const Call& c) {
  if (c[0].rank() != 4) fail(Status::shape_mismatch, "its input is {}, and needs 4 axes", to_string(c[0].shape()));
  if (c.integer("blocksize") < 1) fail("its blocksize must be positive");
  return c.integer("blocksize");
}

// Both work channels-last, as the convolutions around them do.

Value depth_to_space(Call& c) {
  const int64_t b = block_size(c);
  const std::string mode = c.choice("mode", {"DCR", "CRD"}, "DCR");
  const Value x = channels_last(c[0]);
  const Shape& s = x.shape();
  const Dim channels = floor_div(s[3], Dim(b) * b);
  const Value blocks = mode == "DCR" ? transpose(reshape(x, {s[0], s[1], s[2], b, b, channels}), {0, 1, 3, 2, 4, 5})
                                     : transpose(reshape(x, {s[0], s[1], s[2], channels, b, b}), {0, 1, 4, 2, 5, 3});
  return channels_first(reshape(blocks, {s[0], s[1] * b, s[2] * b, channels}));
}

Value space_to_depth(Call& c) {
  const int64_t b = block_size(c);
  const Value x = channels_last(c[0]);
  const Dim rows = floor_div(x.dim(1), b);
  const Dim columns = floor_div(x.dim(2), b);
  const Ints order = c.choice("mode", {"DCR", "CRD"}, "DCR") == "DCR" ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 3, 5, 2, 4};
  const Value blocks = transpose(reshape(x, {x.dim(0), rows, b, columns, b, x.dim(3)}), order);
  return channels_first(reshape(blocks, {x.dim(0), rows, columns, x.dim(3) * b * b}));
}

/// Adds each column element to its place in a padded image.
Value columns_to_image(Call& c) {
  const Value x = c[0];
  Graph& graph = c.graph();
  const Shape block = c.sizes(2);
  const auto rank = static_cast<int64_t>(block.size());
  const Value sizes = conform(c[1], {rank});
  const Ints strides = c.integers("strides", Ints(rank, 1));
  const Ints dilations = c.integers("dilations", Ints(rank, 1));
  const Ints pads = c.integers("pads", Ints(2 * rank, 0));
  if (x.rank() != 3 || std::ssize(strides) != rank || std::ssize(dilations) != rank || std::ssize(pads) != 2 * rank) {
    fail(Status::shape_mismatch, "its input, strides, dilations or pads do not fit {} axes of space", rank);
  }

  Shape image;
  Shape padded{x.dim(0), floor_div(x.dim(1), element_count(block))};
  Dim windows = 1;
  Value places = scalar(graph, 0, DType::i64);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (strides[axis] < 1 || dilations[axis] < 1 || pads[axis] < 0 || pads[rank + axis] < 0) {
      fail("its strides and dilations must be positive, and its pads not negative");
    }
    image.push_back(output_extent(c, slice(sizes, 0, axis, 1), {0, 2 + axis}, {}, 1));
    padded.push_back(pads[axis] + image[axis] + pads[rank + axis]);
    const Dim count = max(floor_div(padded.back() - (block[axis] - 1) * dilations[axis] - 1, strides[axis]) + 1, 0);
    windows = windows * count;
    places = places * size_scalar(graph, padded.back()) +
             iota_along(graph, block[axis], axis, 2 * rank) * size_scalar(graph, dilations[axis]) +
             iota_along(graph, count, rank + axis, 2 * rank) * size_scalar(graph, strides[axis]);
  }
  require_equal(graph, x.dim(2), windows,
                text("{} columns do not fill the image {}", to_string(x.dim(2)), to_string(image)));

  const Dim count = element_count(block) * x.dim(2);
  const Value zeros =
      expand(c.constant(Tensor(x.dtype(), {})), {padded[0], padded[1], element_count(padded, 2, 2 + rank)});
  Value result = reshape(
      scatter(zeros, reshape(places, {count}), reshape(x, {padded[0], padded[1], count}), 2, Merge::add), padded);
  for (int64_t axis = 0; axis < rank; ++axis) result = slice(result, 2 + axis, pads[axis], image[axis]);
  return result;
}

} // namespace

void add_blocks_ops(Operators& ops) {
  ops.add("DepthToSpace", since(1), depth_to_space);
  ops.add("SpaceToDepth", since(1), space_to_depth);
  ops.add("Col2Im", since(18), columns_to_image);
}

} // namespace ingot::translator
