#include "ops/indexing/indexing.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ops/named_op.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {

Value iota(Graph& graph, const Dim& count, DType dtype) {
  if (count.upper() > limits::folded_bytes / 8) {
    fail("it counts up to {}, and the limit is {}", count.upper(), limits::folded_bytes / 8);
  }
  const Ints numbers = axis_range(0, std::max<int64_t>(count.upper(), 0));
  return slice(graph.add_constant(Tensor::of_integers(numbers, dtype)), 0, 0, count);
}

Value iota_along(Graph& graph, const Dim& count, int64_t axis, int64_t rank, DType dtype) {
  Shape shape(rank, 1);
  shape[normalize_axis(axis, rank)] = count;
  return reshape(iota(graph, count, dtype), shape);
}

void require_all(Value holds, const std::string& complaint, Status status) {
  const Value faults = reduce(cast(logical_not(holds), DType::i32), Fold::sum, axis_range(0, holds.rank()));
  if (faults.constant() == nullptr) {
    measure(faults, 0, 0, "faults", status);
  } else if (faults.constant()->integer(0) != 0) {
    fail(status, "{}", complaint);
  }
}

void require_indices(Value indices) {
  if (!is_integer(indices.dtype())) fail("indices must be integers, not {}", to_string(indices.dtype()));
}

void require_element_indices(Value x, Value indices, int64_t axis) {
  require_indices(indices);
  const std::string complaint = text("indices of {} do not fit {}", to_string(indices.shape()), to_string(x.shape()));
  if (indices.rank() != x.rank()) fail(Status::shape_mismatch, "{}", complaint);
  for (int64_t other = 0; other < x.rank(); ++other) {
    if (other != axis) require_at_least(x.graph(), x.dim(other), indices.dim(other), complaint);
  }
}

int64_t checked_position(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    fail(Status::index_out_of_range, "index {} lies outside an axis of {} elements", index, extent);
  }
  return index < 0 ? index + extent : index;
}

Ints element_positions(const Ints& sizes, const Tensor& indices, int64_t axis) {
  Ints positions;
  Ints at(sizes.size());
  for (int64_t i = 0; i < indices.count(); ++i, advance(at, indices.sizes())) {
    int64_t position = 0;
    for (int64_t a = 0; a < indices.rank(); ++a) {
      position = position * sizes[a] + (a == axis ? checked_position(indices.integer(i), sizes[a]) : at[a]);
    }
    positions.push_back(position);
  }
  return positions;
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  require_element_indices(x, indices, axis);
  const auto evaluator = [axis](Evaluation& e) {
    int64_t written = 0;
    for (const int64_t position : element_positions(e.inputs[0].sizes(), e.inputs[1], axis)) {
      e.outputs[0].copy_elements(written++, e.inputs[0], position);
    }
  };
  return add_operation({.name = "gather_elements",
                        .results = {{x.dtype(), indices.shape()}},
                        .evaluator = evaluator,
                        .attributes = {{"axis", axis}},
                        .reads = Operation::Access::any,
                        .writes = Operation::Access::any},
                       {x, indices})[0];
}

Value flatten_indices(Value coordinates, const Shape& shape) {
  require_indices(coordinates);
  const Shape leading(coordinates.shape().begin(), coordinates.shape().end() - 1);
  if (shape.empty()) return full(coordinates.graph(), leading, 0, DType::i64);
  const auto evaluator = [shape](Evaluation& e) {
    const Ints sizes = evaluate(shape, e.bindings);
    for (int64_t i = 0, read = 0; i < e.outputs[0].count(); ++i) {
      int64_t position = 0;
      for (const int64_t size : sizes) position = position * size + checked_position(e.inputs[0].integer(read++), size);
      e.outputs[0].set_integer(i, position);
    }
  };
  const Dim count = element_count(leading);
  return reshape(add_operation({.name = "flatten_indices",
                                .results = {{DType::i64, {count}}},
                                .evaluator = evaluator,
                                .attributes = {{"shape", shape}}},
                               {reshape(coordinates, {count, std::ssize(shape)})})[0],
                 leading);
}

Value gather_nd(Value x, Value coordinates, int64_t batch_axes) {
  const int64_t depth = coordinates.dim(-1).value();
  if (batch_axes < 0 || batch_axes >= coordinates.rank() || depth > x.rank() - batch_axes) {
    fail(Status::shape_mismatch, "indices of {} with {} batch axes do not fit {}", to_string(coordinates.shape()),
         batch_axes, to_string(x.shape()));
  }
  const int64_t last = batch_axes + depth;
  const Shape indexed(x.shape().begin() + batch_axes, x.shape().begin() + last);
  Shape rows(x.shape().begin() + last, x.shape().end());
  rows.insert(rows.begin(), element_count(x.shape(), 0, last));
  if (batch_axes == 0 && last == 1) return gather(x, squeeze(coordinates, {-1}), 0);

  Value positions = flatten_indices(coordinates, indexed);
  if (batch_axes > 0) {
    Shape batches(x.shape().begin(), x.shape().begin() + batch_axes);
    batches.resize(positions.rank(), 1);
    const Value batch = reshape(iota(x.graph(), element_count(batches)), batches);
    positions = positions + batch * size_scalar(x.graph(), element_count(indexed));
  }
  return gather(reshape(x, rows), positions, 0);
}

} // namespace ingot::translator
