#include "ops/indexing/selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/builder.hpp"
#include "ops/elementwise/complex.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

const Type count_type{DType::i64, {}};

bool is_less(const Tensor& x, int64_t a, int64_t b) {
  if (x.dtype() == DType::string) return x.string(a) < x.string(b);
  if (is_float(x.dtype())) return x.real(a) < x.real(b) || (std::isnan(x.real(b)) && !std::isnan(x.real(a)));
  if (is_signed(x.dtype())) return x.integer(a) < x.integer(b);
  return static_cast<uint64_t>(x.integer(a)) < static_cast<uint64_t>(x.integer(b));
}

bool has_order(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f64 || dtype == DType::boolean || is_integer(dtype);
}

/// The positions along a slice, best first.
Ints ranked(const Tensor& x, int64_t start, int64_t stride, int64_t length, Best best) {
  const bool largest = best == Best::largest;
  Ints order = axis_range(0, length);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return is_less(x, start + (largest ? b : a) * stride, start + (largest ? a : b) * stride);
  });
  return order;
}

void evaluate_top_k(Evaluation& e, Best best) {
  const Tensor& x = e.inputs[0];
  const int64_t length = x.sizes()[1];
  const int64_t inner = x.sizes()[2];
  const int64_t k = e.outputs[0].sizes()[1];
  for (int64_t slice = 0; slice < x.sizes()[0] * inner; ++slice) {
    const int64_t start = slice / inner * length * inner + slice % inner;
    const Ints order = ranked(x, start, inner, length, best);
    for (int64_t n = 0; n < k; ++n) {
      const int64_t written = (slice / inner * k + n) * inner + slice % inner;
      e.outputs[0].copy_elements(written, x, start + order[n] * inner);
      e.outputs[1].set_integer(written, order[n]);
    }
  }
}

void evaluate_nonzero(Evaluation& e) {
  int64_t found = 0;
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
    if (e.inputs[0].integer(i) == 0) continue;
    if (found < e.outputs[0].count()) e.outputs[0].set_integer(found, i);
    ++found;
  }
  e.outputs[1].set_integer(0, found);
}

void evaluate_unique(Evaluation& e, GroupOrder order) {
  const Tensor& x = e.inputs[0];
  const int64_t width = x.sizes()[1];
  const auto comes_before = [&](int64_t a, int64_t b) {
    for (int64_t i = 0; i < width; ++i) {
      if (is_less(x, a * width + i, b * width + i)) return true;
      if (is_less(x, b * width + i, a * width + i)) return false;
    }
    return false;
  };
  std::map<int64_t, Ints, std::function<bool(int64_t, int64_t)>> members(comes_before);
  for (int64_t row = 0; row < x.sizes()[0]; ++row) members[row].push_back(row);
  Ints firsts;
  for (const auto& entry : members) firsts.push_back(entry.first);
  if (order == GroupOrder::first_seen) std::sort(firsts.begin(), firsts.end());

  for (int64_t group = 0; group < std::ssize(firsts); ++group) {
    const Ints& rows = members[firsts[group]];
    e.outputs[0].set_integer(group, firsts[group]);
    for (const int64_t row : rows) e.outputs[1].set_integer(row, group);
    e.outputs[2].set_integer(group, std::ssize(rows));
  }
  e.outputs[3].set_integer(0, std::ssize(firsts));
}

/// In float32, as a ratio that equals the threshold must not pass it.
float intersection_over_union(const float* a, const float* b, bool centered) {
  const auto span = [&](const float* box, int axis) -> std::pair<float, float> {
    if (centered) return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
    return std::minmax(box[axis], box[axis + 2]);
  };
  float shared = 1;
  std::array<float, 2> areas{1, 1};
  for (int axis = 0; axis < 2; ++axis) {
    const auto [a_low, a_high] = span(a, axis);
    const auto [b_low, b_high] = span(b, axis);
    shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
    areas[0] *= a_high - a_low;
    areas[1] *= b_high - b_low;
  }
  return shared > 0 ? shared / (areas[0] + areas[1] - shared) : -HUGE_VALF;
}

void evaluate_suppression(Evaluation& e, bool centered, bool has_score_threshold) {
  const Tensor& scores = e.inputs[1];
  const int64_t classes = scores.sizes()[1];
  const int64_t total = scores.sizes()[2];
  Ints rows;
  for (int64_t slice = 0; slice < scores.sizes()[0] * classes; ++slice) {
    const float* boxes = e.inputs[0].elements<float>().data() + slice / classes * total * 4;
    Ints kept;
    for (const int64_t box : ranked(scores, slice * total, 1, total, Best::largest)) {
      const auto overlaps = [&](int64_t other) {
        return intersection_over_union(boxes + 4 * box, boxes + 4 * other, centered) > e.inputs[3].real(0);
      };
      const bool scores_enough = !has_score_threshold || scores.real(slice * total + box) > e.inputs[4].real(0);
      if (!scores_enough || std::ssize(kept) >= e.inputs[2].integer(0)) continue;
      if (std::any_of(kept.begin(), kept.end(), overlaps)) continue;
      kept.push_back(box);
      rows.insert(rows.end(), {slice / classes, slice % classes, box});
    }
  }
  e.outputs[0].copy_elements(0, Tensor::of_integers(rows), 0, std::min(std::ssize(rows), e.outputs[0].count()));
  e.outputs[1].set_integer(0, std::ssize(rows) / 3);
}

} // namespace

Values top_k(Value x, const Dim& k, int64_t axis, Best best) {
  axis = normalize_axis(axis, x.rank());
  if (!has_order(x.dtype())) fail("it cannot order {}", to_string(x.dtype()));
  const std::string complaint =
      text("cannot take {} elements of axis {} of {}", to_string(k), axis, to_string(x.shape()));
  require_at_least(x.graph(), k, 0, complaint, Status::invalid_value);
  require_at_least(x.graph(), x.dim(axis), k, complaint, Status::invalid_value);

  const Shape folded = around_axis(x.shape(), axis);
  const Shape chosen{folded[0], k, folded[2]};
  const Values results = add_operation({.name = "top_k",
                                        .results = {{x.dtype(), chosen}, {DType::i64, chosen}},
                                        .evaluator = [best](Evaluation& e) { evaluate_top_k(e, best); },
                                        .attributes = {{"keep", best == Best::largest ? "largest" : "smallest"}},
                                        .scratch = k.upper() * (byte_size(x.dtype()) > 4 ? 16 : 8)},
                                       {reshape(x, folded)});
  Shape shape = x.shape();
  shape[axis] = k;
  return {reshape(results[0], shape), reshape(results[1], shape)};
}

Counted nonzero(Value mask, int64_t room) {
  if (mask.dtype() != DType::boolean || mask.rank() != 1) fail("{} is no vector of bools", to_string(mask.type()));
  const Values results = add_operation(
      {.name = "nonzero", .results = {{DType::i64, {room}}, count_type}, .evaluator = evaluate_nonzero}, {mask});
  return {results[0], results[1]};
}

Groups unique(Value rows, GroupOrder order) {
  if (is_complex(rows.dtype())) rows = reshape(complex_parts(rows), {rows.dim(0), 2 * rows.dim(1)});
  if (!has_order(rows.dtype()) && rows.dtype() != DType::string) fail("it cannot order {}", to_string(rows.dtype()));
  const Type vector{DType::i64, {rows.dim(0)}};
  const Values results =
      add_operation({.name = "unique",
                     .results = {vector, vector, vector, count_type},
                     .evaluator = [order](Evaluation& e) { evaluate_unique(e, order); },
                     .attributes = {{"order", order == GroupOrder::ascending ? "ascending" : "first_seen"}}},
                    {rows});
  return {.count = results[3], .firsts = results[0], .sizes = results[2], .of_rows = results[1]};
}

Counted suppress_non_maxima(const Suppression& operands, int64_t room) {
  const Value scores = cast(operands.scores, DType::f32);
  if (scores.rank() != 3) fail(Status::shape_mismatch, "the scores are {}, and need 3 axes", to_string(scores.shape()));
  const Value boxes = conform(cast(operands.boxes, DType::f32), {scores.dim(0), scores.dim(2), 4});
  const auto number = [](Value x, DType dtype) { return reshape(cast(x, dtype), {}); };
  const bool centered = operands.centered;
  const bool filters = static_cast<bool>(operands.score_threshold);
  const Value overlap = number(operands.overlap_threshold, DType::f32);

  const Values results = add_operation(
      {.name = "suppress_non_maxima",
       .results = {{DType::i64, {room, 3}}, count_type},
       .evaluator = [=](Evaluation& e) { evaluate_suppression(e, centered, filters); },
       .attributes = {{"box_format", centered ? "centered" : "corners"}, {"has_score_threshold", filters}},
       .scratch = 28 * scores.dim(2).upper()},
      {boxes, scores, number(operands.limit, DType::i64), overlap,
       filters ? number(operands.score_threshold, DType::f32) : overlap});
  return {results[0], results[1]};
}

} // namespace ingot::translator
