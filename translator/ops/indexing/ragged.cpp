#include "ops/indexing/ragged.hpp"

#include "ir/builder.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

/// Row i of the result is row source(i) of the table, or zeros where that is negative.
void choose_rows(Evaluation& evaluation, const std::function<int64_t(int64_t)>& source) {
  Tensor& out = evaluation.outputs[0];
  const int64_t width = out.sizes()[1];
  for (int64_t row = 0; row < out.sizes()[0]; ++row) {
    if (source(row) >= 0) out.copy_elements(row * width, evaluation.inputs[0], source(row) * width, width);
  }
}

} // namespace

void FlattenPadded::evaluate(Evaluation& evaluation) const {
  evaluation.outputs[0].copy_elements(0, evaluation.inputs[0], 0, evaluation.inputs[0].count());
}

Value flatten_padded(Value x, int64_t room) {
  return element_count(x.shape()) == room ? reshape(x, {room}) : x.graph().add(FlattenPadded(room), {x})[0];
}

Value sequence_insert(Value table, Value x, const Dim& position, const Dim& length) {
  const auto evaluator = [position, length](Evaluation& e) {
    const int64_t gap = position.evaluate(e.bindings);
    const int64_t last = length.evaluate(e.bindings);
    choose_rows(e, [&](int64_t row) { return row == gap ? -1 : row > gap && row <= last ? row - 1 : row; });
    e.outputs[0].copy_elements(gap * e.outputs[0].sizes()[1], e.inputs[1], 0, e.inputs[1].count());
  };
  return add_operation({.name = "sequence_insert",
                        .results = {table.type()},
                        .evaluator = evaluator,
                        .attributes = {{"position", position}, {"length", length}},
                        .in_place = true},
                       {table, x})[0];
}

Value sequence_erase(Value table, const Dim& position, const Dim& length) {
  const auto evaluator = [position, length](Evaluation& e) {
    const int64_t gap = position.evaluate(e.bindings);
    const int64_t last = length.evaluate(e.bindings) - 1;
    choose_rows(e, [&](int64_t row) { return row >= gap && row < last ? row + 1 : row; });
  };
  return add_operation({.name = "sequence_erase",
                        .results = {table.type()},
                        .evaluator = evaluator,
                        .attributes = {{"position", position}, {"length", length}},
                        .in_place = true},
                       {table})[0];
}

Value joined_extents(Value shapes, int64_t axis) {
  const auto evaluator = [axis](Evaluation& e) {
    const int64_t rank = e.outputs[0].count();
    for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
      const int64_t size = e.inputs[0].integer(i);
      const bool adds = i % rank == axis;
      if (size < 0 || (!adds && size != e.inputs[0].integer(i % rank))) {
        fail(Status::shape_mismatch, "the tensors of a sequence differ along axis {}", i % rank);
      }
      e.outputs[0].set_integer(i % rank, size + (adds ? e.outputs[0].integer(axis) : 0));
    }
  };
  return add_operation({.name = "joined_extents",
                        .results = {{DType::i64, {shapes.dim(1)}}},
                        .evaluator = evaluator,
                        .attributes = {{"axis", axis}}},
                       {shapes})[0];
}

Value concat_from_sequence(Value table, Value extents, const Shape& shape, int64_t axis) {
  const auto evaluator = [](Evaluation& e) {
    const Ints& sizes = e.outputs[0].sizes();
    int64_t start = 0;
    for (int64_t row = 0; row < e.inputs[1].count(); ++row) {
      const int64_t count = e.inputs[1].integer(row) * sizes[2];
      for (int64_t outer = 0; outer < sizes[0]; ++outer) {
        e.outputs[0].copy_elements(outer * sizes[1] * sizes[2] + start, e.inputs[0],
                                   row * e.inputs[0].sizes()[1] + outer * count, count);
      }
      start += count;
    }
  };
  const Type folded{table.dtype(), around_axis(shape, axis)};
  return reshape(
      add_operation({.name = "concat_from_sequence", .results = {folded}, .evaluator = evaluator}, {table, extents})[0],
      shape);
}

} // namespace ingot::translator
