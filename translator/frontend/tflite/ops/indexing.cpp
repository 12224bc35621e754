// Slices and gathers. Their indices may be computed, as in the body of a loop.
#include <bit>

#include "frontend/tflite/operation.hpp"
#include "ir/limits.hpp"

namespace ingot::translator::tflite {
namespace {

void slice(const Operation& op) {
  const Ref starts = op.indices(1);
  const Ref sizes = op.indices(2);
  // A size of -1 reaches to the end.
  const Ref ends = op.node(
      "Where", {op.node("Less", {sizes, Ints{0}}), op.node("Shape", {op.raw(0)}), op.node("Add", {starts, sizes})});
  op.give_raw(op.node("Slice", {op.moved(0), starts, ends}));
}

void strided_slice(const Operation& op) {
  const file::StridedSlice& options = or_defaults(op.table.options_as_StridedSlice());
  const Ints steps = op.known(3);
  const int64_t count = std::ssize(steps);
  if (count > limits::rank) fail("it has {} indices, and the limit is {}", count, limits::rank);
  const Ref starts = op.indices(1);
  const Ref ends = options.end_is_offset() ? op.node("Add", {starts, op.indices(2)}) : op.indices(2);
  Ref x = op.moved(0);
  for (int64_t i = 0, axis = 0; i < count; ++i) {
    const auto is_in = [i](int32_t mask) { return ((mask >> i) & 1) != 0; };
    const auto bound = [&](const Ref& all, int32_t mask, int64_t open) {
      return is_in(mask) ? Argument(Ints{open}) : op.writer.slice(all, 0, i, i + 1);
    };
    if (is_in(options.ellipsis_mask())) {
      const int added = std::popcount(static_cast<uint32_t>(options.new_axis_mask() & ((1 << count) - 1)));
      axis += op.rank(0) - (count - 1 - added);
    } else if (is_in(options.new_axis_mask())) {
      x = op.node("Unsqueeze", {x, Ints{axis++}});
    } else if (is_in(options.shrink_mask())) {
      x = op.node("Gather", {x, op.node("Squeeze", {bound(starts, options.begin_mask(), 0)})}, {{"axis", axis}});
    } else {
      const bool is_forward = steps[i] > 0;
      x = op.node("Slice",
                  {x, bound(starts, options.begin_mask(), is_forward ? 0 : -1),
                   bound(ends, options.end_mask(), is_forward ? INT64_MAX : INT64_MIN), Ints{axis++}, Ints{steps[i]}});
    }
  }
  op.give_raw(x);
}

void reverse(const Operation& op) {
  const Ints axes = op.known(1);
  const Ints back(axes.size(), -1);
  op.give_raw(op.node("Slice", {op.moved(0), back, Ints(axes.size(), INT64_MIN), axes, back}));
}

void gather(const Operation& op) {
  const file::Gather& options = or_defaults(op.table.options_as_Gather());
  const int64_t axis = normalize_axis(options.axis(), op.rank(0));
  const int64_t shared = options.batch_axes() + (options.batch_axes() < 0 ? op.rank(1) : 0);
  const Ref positions = op.writer.cast(op.raw(1), DType::i64);
  if (shared == 0) return op.give_raw(op.node("Gather", {op.moved(0), positions}, {{"axis", axis}}));
  if (shared < 0 || shared > std::min(axis, op.rank(1))) fail("it cannot have {} batch axes", shared);

  // The axis is moved behind the batch, and those of the indices then take its old place.
  Ints order = axis_range(0, op.rank(0));
  std::rotate(order.begin() + shared, order.begin() + axis, order.begin() + axis + 1);
  const int64_t picked = op.rank(1) - shared;
  Ints back = axis_range(0, op.rank(0) - 1 + picked);
  std::rotate(back.begin() + shared, back.begin() + shared + picked, back.begin() + axis + picked);
  const Ref coordinates = op.node("Unsqueeze", {positions, Ints{-1}});
  op.give_raw(op.writer.transpose(
      op.node("GatherND", {op.writer.transpose(op.moved(0), order), coordinates}, {{"batch_dims", shared}}), back));
}

/// The update is moved back as far as it would stick out.
void update_slice(const Operation& op) {
  const Ints whole = op.shape(0);
  const Ints part = op.shape(1, whole.size());
  Ints last = whole;
  Ints sizes = part;
  sizes.push_back(std::ssize(part));
  for (size_t axis = 0; axis < whole.size(); ++axis) last[axis] -= part[axis];
  if (element_count(to_shape(sizes)).value() > limits::table_entries)
    fail("its update has the shape {}, and the limit is {} indices", to_string(part), limits::table_entries);
  Tensor grid(DType::i64, sizes);
  Ints position(part.size());
  for (int64_t i = 0; i < grid.count(); i += std::ssize(part), advance(position, part))
    std::ranges::copy(position, &grid.elements<int64_t>()[i]);
  const Ref first = op.node("Min", {op.node("Max", {op.indices(2), Ints{0}}), last});
  op.give_raw(op.node("ScatterND", {op.moved(0), op.node("Add", {grid, first}), op.moved(1)}));
}

} // namespace

void add_indexing_rules(Rules& rules) {
  rules.add(65, "SLICE", slice);
  rules.add(45, "STRIDED_SLICE", strided_slice);
  rules.add(105, "REVERSE_V2", reverse);
  rules.add(36, "GATHER", gather);
  rules.add(151, "DYNAMIC_UPDATE_SLICE", update_slice);
  rules.add(7, "EMBEDDING_LOOKUP", [](const Operation& op) { op.give(op.node("Gather", {op.real(1), op.raw(0)})); });
  rules.add(107, "GATHER_ND", [](const Operation& op) {
    op.give_raw(op.node("GatherND", {op.moved(0), op.writer.cast(op.raw(1), DType::i64)}));
  });
}

} // namespace ingot::translator::tflite
