// The operators that reshape, join, split and pad tensors. They move quantised elements as they are.
#include <numeric>

#include "frontend/tflite/operation.hpp"

namespace ingot::translator::tflite {
namespace {

Tensor zero_of(const file::Tensor& tensor) {
  const std::optional<Scales> scales = scales_of(tensor);
  return Tensor::scalar(scales ? static_cast<double>(scales->zeros[0]) : 0, dtype_of(tensor));
}

void reshape(const Operation& op) {
  const Ints listed = numbers(or_defaults(op.table.options_as_Reshape()).values());
  // Older converters give the shape as an option, or only as that of the result.
  const bool has_operand = op.has(1) && op.rank(1) == 1;
  const Argument shape = has_operand                           ? Argument(op.indices(1))
                         : listed.empty() || listed == Ints{0} ? shape_of(op.result())
                                                               : listed;
  op.give_raw(op.node("Reshape", {op.moved(0), shape}, {{"allowzero", 1}}));
}

void squeeze(const Operation& op) {
  const Ints axes = numbers(or_defaults(op.table.options_as_Squeeze()).values());
  op.give_raw(op.node("Squeeze", {op.moved(0), axes.empty() ? Argument(Ref{}) : axes}));
}

void concatenation(const Operation& op) {
  const file::Concatenation& options = or_defaults(op.table.options_as_Concatenation());
  std::vector<Argument> parts;
  for (size_t i = 0; i < op.inputs.size(); ++i) parts.emplace_back(op.moved(i));
  const Ref joined = op.node("Concat", parts, {{"axis", int64_t{options.axis()}}});
  if (options.activation() == file::Activation::none) return op.give_raw(joined);
  op.give(op.dequantized(joined, op.result()), options.activation());
}

void pack(const Operation& op) {
  const int64_t axis = or_defaults(op.table.options_as_Pack()).axis();
  std::vector<Argument> parts;
  for (size_t i = 0; i < op.inputs.size(); ++i) parts.emplace_back(op.node("Unsqueeze", {op.moved(i), Ints{axis}}));
  op.give_raw(op.node("Concat", parts, {{"axis", axis}}));
}

void unpack(const Operation& op) {
  const int64_t axis = or_defaults(op.table.options_as_Unpack()).axis();
  for (size_t i = 0; i < op.outputs.size(); ++i)
    op.give_raw(op.node("Gather", {op.raw(0), Tensor::scalar(static_cast<double>(i), DType::i64)}, {{"axis", axis}}),
                i);
}

void give_parts(const Operation& op, const std::vector<Argument>& arguments, const Attributes& attributes) {
  const Refs parts = op.writer.nodes("Split", arguments, attributes, op.outputs.size());
  for (size_t i = 0; i < parts.size(); ++i) op.give_raw(parts[i], i);
}

void split_by_sizes(const Operation& op) {
  const int64_t axis = normalize_axis(op.known(2, 1)[0], op.rank(0));
  Ints sizes = op.known(1);
  std::ranges::replace(sizes, -1, op.shape(0)[axis] - 1 - std::reduce(sizes.begin(), sizes.end()));
  give_parts(op, {op.raw(0), sizes}, {{"axis", axis}});
}

/// From [axes, 2] to ONNX's order, in which all amounts before the tensor come first.
Ref amounts_of(const Operation& op, size_t input) {
  return op.node("Reshape", {op.writer.transpose(op.writer.cast(op.raw(input), DType::i64), {1, 0}), Ints{-1}});
}

void pad(const Operation& op) {
  const Argument filler = op.has(2) ? Argument(op.moved(2)) : zero_of(op.result());
  op.give_raw(op.node("Pad", {op.moved(0), amounts_of(op, 1), filler}));
}

void mirror_pad(const Operation& op) {
  if (!or_defaults(op.table.options_as_IsSymmetric()).value())
    return op.give_raw(op.node("Pad", {op.moved(0), amounts_of(op, 1)}, {{"mode", "reflect"}}));
  // ONNX has no mode that repeats the edge too.
  const Ints amounts = op.known(1, 2 * op.rank(0));
  Ref x = op.moved(0);
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    const auto backwards = [&](int64_t start, int64_t end) {
      return op.node("Slice", {x, Ints{start}, Ints{end}, Ints{axis}, Ints{-1}});
    };
    std::vector<Argument> parts{x};
    if (amounts[2 * axis] > 0) parts.emplace(parts.begin(), backwards(amounts[2 * axis] - 1, INT64_MIN));
    if (amounts[2 * axis + 1] > 0) parts.emplace_back(backwards(-1, -1 - amounts[2 * axis + 1]));
    x = op.node("Concat", parts, {{"axis", axis}});
  }
  op.give_raw(x);
}

/// [batch, space..., channels] with blocks along the axes of space, and amounts to add or cut at both ends of each.
struct SpaceBlocks {
  Ints shape;
  Ints block;
  Ints amounts;
  int64_t count;

  explicit SpaceBlocks(const Operation& op)
      : shape(op.shape(0)), block(op.known(1)), amounts(op.known(2, 2 * block.size())), count(std::ssize(block)) {
    if (std::ssize(shape) != count + 2 || count < 1 || std::ranges::min(block) < 1)
      fail("the blocks {} do not fit the shape {}", to_string(block), to_string(shape));
  }

  /// From [batch, space, block, space, block, ..., channels] to [blocks..., batch, spaces..., channels].
  Ints blocks_first() const {
    Ints order;
    for (int64_t i = 0; i < count; ++i) order.push_back(2 * i + 2);
    order.push_back(0);
    for (int64_t i = 0; i <= count; ++i) order.push_back(2 * i + 1);
    return order;
  }

  Ints pads(int64_t sign) const {
    Ints both(2 * shape.size());
    for (int64_t i = 0; i < count; ++i) {
      both[i + 1] = sign * amounts[2 * i];
      both[shape.size() + i + 1] = sign * amounts[2 * i + 1];
    }
    return both;
  }
};

void space_to_batch(const Operation& op) {
  const SpaceBlocks blocks(op);
  Ints apart{-1};
  Ints result{-1};
  for (int64_t i = 0; i < blocks.count; ++i) {
    result.push_back((blocks.shape[i + 1] + blocks.amounts[2 * i] + blocks.amounts[2 * i + 1]) / blocks.block[i]);
    apart.insert(apart.end(), {result.back(), blocks.block[i]});
  }
  for (Ints* sizes : {&apart, &result}) sizes->push_back(blocks.shape.back());
  const Ref padded = op.node("Pad", {op.moved(0), blocks.pads(1), zero_of(op.result())});
  op.give_raw(
      op.node("Reshape", {op.writer.transpose(op.node("Reshape", {padded, apart}), blocks.blocks_first()), result}));
}

void batch_to_space(const Operation& op) {
  const SpaceBlocks blocks(op);
  Ints apart = blocks.block;
  apart.push_back(-1);
  apart.insert(apart.end(), blocks.shape.begin() + 1, blocks.shape.end());
  Ints whole = blocks.shape;
  whole[0] = -1;
  for (int64_t i = 0; i < blocks.count; ++i) whole[i + 1] *= blocks.block[i];
  const Ref woven = op.writer.transpose(op.node("Reshape", {op.moved(0), apart}), inverse(blocks.blocks_first()));
  op.give_raw(op.node("Pad", {op.node("Reshape", {woven, whole}), blocks.pads(-1)}));
}

} // namespace

void add_shapes_rules(Rules& rules) {
  rules.add(22, "RESHAPE", reshape);
  rules.add(43, "SQUEEZE", squeeze);
  rules.add(70, "EXPAND_DIMS", [](const Operation& op) {
    op.give_raw(op.node("Unsqueeze", {op.moved(0), op.known(1, 1)}));
  });
  rules.add(39, "TRANSPOSE", [](const Operation& op) {
    op.give_raw(op.writer.transpose(op.moved(0), normalize_axes(op.known(1), op.rank(0))));
  });
  // Constants are read as dense ones.
  rules.add(124, "DENSIFY", [](const Operation& op) { op.give_raw(op.raw(0)); });

  rules.add(2, "CONCATENATION", concatenation);
  rules.add(83, "PACK", pack);
  rules.add(88, "UNPACK", unpack);
  rules.add(102, "SPLIT_V", split_by_sizes);
  rules.add(49, "SPLIT", [](const Operation& op) {
    give_parts(op, {op.raw(1)}, {{"axis", op.known(0, 1)[0]}, {"num_outputs", std::ssize(op.outputs)}});
  });

  rules.add(34, "PAD", pad);
  rules.add(60, "PADV2", pad);
  rules.add(100, "MIRROR_PAD", mirror_pad);
  rules.add(37, "BATCH_TO_SPACE_ND", batch_to_space);
  rules.add(38, "SPACE_TO_BATCH_ND", space_to_batch);

  rules.add(69, "TILE", [](const Operation& op) { op.give_raw(op.node("Tile", {op.moved(0), op.indices(1)})); });
  rules.add(130, "BROADCAST_TO", [](const Operation& op) {
    op.give_raw(op.node("Expand", {op.moved(0), op.indices(1)}));
  });
  rules.add(94, "FILL", [](const Operation& op) { op.give_raw(op.node("Expand", {op.moved(1), op.indices(0)})); });
  rules.add(96, "RANGE", [](const Operation& op) { op.give_raw(op.node("Range", {op.raw(0), op.raw(1), op.raw(2)})); });
  rules.add(93, "ZEROS_LIKE", [](const Operation& op) {
    op.give_raw(op.node("Expand", {Tensor(op.dtype(0), {}), op.node("Shape", {op.raw(0)})}));
  });
  rules.add(77, "SHAPE", [](const Operation& op) {
    op.give_raw(op.writer.cast(op.node("Shape", {op.raw(0)}), dtype_of(op.result())));
  });
  rules.add(145, "BROADCAST_ARGS", [](const Operation& op) {
    const int64_t rank = std::max(op.shape(0, 1)[0], op.shape(1, 1)[0]);
    const auto sizes = [&](size_t input) {
      return op.node("Pad", {op.raw(input), Ints{rank - op.shape(input)[0], 0}, Tensor::scalar(1, op.dtype(input))});
    };
    op.give_raw(op.node("Where", {op.node("Equal", {sizes(0), Tensor::scalar(1, op.dtype(0))}), sizes(1), sizes(0)}));
  });
}

} // namespace ingot::translator::tflite
