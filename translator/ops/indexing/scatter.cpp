#include "ops/indexing/scatter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ir/builder.hpp"
#include "ops/elementwise/complex.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

template <class T> T merged(Merge merge, T old, T update) {
  if (merge == Merge::add) return old + update;
  if (merge == Merge::multiply) return old * update;
  if (std::isnan(update)) return update;
  return merge == Merge::max ? std::max(old, update) : std::min(old, update);
}

void merge_element(Merge merge, Tensor& to, int64_t position, const Tensor& from, int64_t source) {
  if (merge == Merge::replace) return to.copy_elements(position, from, source);
  if (is_float(to.dtype())) return to.set_real(position, merged(merge, to.real(position), from.real(source)));
  // Unsigned arithmetic wraps, and flipping the top bit gives it the order of signed numbers.
  const uint64_t flip = is_signed(to.dtype()) && merge >= Merge::max ? uint64_t{1} << 63 : 0;
  const uint64_t result = merged<uint64_t>(merge, to.integer(position) ^ flip, from.integer(source) ^ flip);
  to.set_integer(position, static_cast<int64_t>(result ^ flip));
}

void require_mergeable(Value x, Value updates, Merge merge) {
  const DType dtype = x.dtype();
  if (updates.dtype() != dtype) fail("cannot put {} into {}", to_string(updates.dtype()), to_string(dtype));
  const bool computes = dtype == DType::f32 || dtype == DType::f64 || dtype == DType::boolean || is_integer(dtype);
  if (merge != Merge::replace && !computes) fail("it cannot do arithmetic on {}", to_string(dtype));
}

bool adds_complex(Value x, Value updates, Merge merge) {
  return merge == Merge::add && is_complex(x.dtype()) && updates.dtype() == x.dtype();
}

/// The largest length of aligned blocks into which constant positions, and their axis, fall.
int64_t block_length(const Ints& positions, int64_t extent) {
  int64_t length = std::gcd(std::ssize(positions), extent);
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    if (i == 0 || positions[i] != positions[i - 1] + 1) length = std::gcd(length, std::gcd(i, positions[i]));
  }
  return length;
}

/// On [outer, extent, inner] tensors.
Value scatter_rows(Value x, Value indices, Value updates, Merge merge) {
  const auto evaluator = [merge](Evaluation& e) {
    Tensor& result = e.outputs[0];
    const Ints& sizes = result.sizes();
    result.copy_elements(0, e.inputs[0], 0, result.count());
    for (int64_t outer = 0, read = 0; outer < sizes[0]; ++outer) {
      for (const int64_t index : e.inputs[1].integers()) {
        const int64_t start = (outer * sizes[1] + checked_position(index, sizes[1])) * sizes[2];
        for (int64_t i = 0; i < sizes[2]; ++i) merge_element(merge, result, start + i, e.inputs[2], read++);
      }
    }
  };
  return add_operation({.name = "scatter",
                        .results = {x.type()},
                        .evaluator = evaluator,
                        .attributes = {{"merge", to_string(merge)}},
                        .in_place = true},
                       {x, indices, updates})[0];
}

} // namespace

std::string_view to_string(Merge merge) {
  static constexpr std::array names{"replace", "add", "multiply", "max", "min"};
  return names.at(static_cast<size_t>(merge));
}

Value scatter(Value x, Value indices, Value updates, int64_t axis, Merge merge) {
  axis = normalize_axis(axis, x.rank());
  require_indices(indices);
  if (adds_complex(x, updates, merge)) {
    return from_complex_parts(scatter(complex_parts(x), indices, complex_parts(updates), axis, merge));
  }
  require_mergeable(x, updates, merge);
  Shape update_shape = x.shape();
  update_shape[axis] = indices.dim(0);
  updates = conform(updates, update_shape);
  if (indices.dim(0) == 0) return x;

  Shape rows = around_axis(x.shape(), axis);
  if (indices.constant() != nullptr && rows[1].is_constant()) {
    // Exporters spell an assignment to a slice with one index for each element.
    Ints positions = indices.constant()->integers();
    for (int64_t& position : positions) position = checked_position(position, rows[1].value());
    const int64_t length = block_length(positions, rows[1].value());
    Ints blocks;
    for (size_t i = 0; i < positions.size(); i += length) blocks.push_back(positions[i] / length);
    rows = {rows[0], rows[1].value() / length, rows[2] * length};
    if (merge == Merge::replace && rows[1] == 1 && blocks.size() == 1) return updates;
    indices = x.graph().add_constant(Tensor::of_integers(blocks));
  }
  updates = reshape(updates, {rows[0], indices.dim(0), rows[2]});
  return reshape(scatter_rows(reshape(x, rows), indices, updates, merge), x.shape());
}

Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, Merge merge) {
  axis = normalize_axis(axis, x.rank());
  require_element_indices(x, indices, axis);
  if (adds_complex(x, updates, merge)) {
    return from_complex_parts(
        scatter_elements(complex_parts(x), stack({indices, indices}, -1), complex_parts(updates), axis, merge));
  }
  require_mergeable(x, updates, merge);
  const auto evaluator = [axis, merge](Evaluation& e) {
    Tensor& result = e.outputs[0];
    result.copy_elements(0, e.inputs[0], 0, result.count());
    int64_t read = 0;
    for (const int64_t position : element_positions(result.sizes(), e.inputs[1], axis)) {
      merge_element(merge, result, position, e.inputs[2], read++);
    }
  };
  return add_operation({.name = "scatter_elements",
                        .results = {x.type()},
                        .evaluator = evaluator,
                        .attributes = {{"axis", axis}, {"merge", to_string(merge)}},
                        .in_place = true},
                       {x, indices, conform(updates, indices.shape())})[0];
}

Value scatter_nd(Value x, Value coordinates, Value updates, Merge merge) {
  const int64_t depth = coordinates.dim(-1).value();
  if (depth > x.rank()) {
    fail(Status::shape_mismatch, "indices of {} do not fit {}", to_string(coordinates.shape()), to_string(x.shape()));
  }
  const Value positions = flatten_indices(coordinates, {x.shape().begin(), x.shape().begin() + depth});
  Shape update_shape = positions.shape();
  update_shape.insert(update_shape.end(), x.shape().begin() + depth, x.shape().end());
  const Dim count = element_count(positions.shape());
  const Dim width = element_count(x.shape(), depth, x.rank());
  const Value rows = reshape(x, {element_count(x.shape(), 0, depth), width});
  updates = reshape(conform(updates, update_shape), {count, width});
  return reshape(scatter(rows, reshape(positions, {count}), updates, 0, merge), x.shape());
}

Value cumulate(Value x, int64_t axis, Merge merge, ScanOptions scan) {
  require_mergeable(x, x, merge);
  const Value folded = reshape(x, around_axis(x.shape(), normalize_axis(axis, x.rank())));
  const auto evaluator = [=](Evaluation& e) {
    const Tensor& input = e.inputs[0];
    const int64_t length = input.sizes()[1];
    const int64_t inner = input.sizes()[2];
    for (int64_t slice = 0; slice < input.count() / length; ++slice) {
      Tensor total = Tensor::scalar(merge == Merge::add ? 0 : 1, input.dtype());
      for (int64_t i = 0; i < length; ++i) {
        const int64_t position = (slice / inner * length + (scan.reverse ? length - 1 - i : i)) * inner + slice % inner;
        if (scan.exclusive) e.outputs[0].copy_elements(position, total, 0);
        merge_element(merge, total, 0, input, position);
        if (!scan.exclusive) e.outputs[0].copy_elements(position, total, 0);
      }
    }
  };
  return reshape(add_operation({.name = "cumulate",
                                .results = {folded.type()},
                                .evaluator = evaluator,
                                .attributes = {{"merge", to_string(merge)},
                                               {"scan", scan.exclusive ? "exclusive" : "inclusive"},
                                               {"direction", scan.reverse ? "reverse" : "forward"}}},
                               {folded})[0],
                 x.shape());
}

} // namespace ingot::translator
