// Streams resizing, framing and overlap-add. Their tables of indices follow from the length of the clip, and are
// evaluated for a short one to find the pattern that they repeat.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/builder.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/scatter.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_resample.hpp"
#include "ops/named_op.hpp"
#include "passes/patterns.hpp"
#include "passes/streaming/rules.hpp"

namespace ingot::translator {
namespace {

/// How many periods of a table are looked at.
constexpr int64_t probed_periods = 64;

/// For each output, the steps that it reads. They have weights if it blends them.
struct TapTable {
  int64_t taps;
  Ints indices;
  std::vector<double> weights{};
};

/// A table that repeats after `outputs`, and has moved on by `inputs` then.
struct TapPattern {
  int64_t outputs;
  int64_t inputs;
  TapTable first; ///< Of the first period, with indices that may lie before the clip.

  /// Any outputs, with indices that count from `origin`.
  TapTable rows(int64_t begin, int64_t count, int64_t origin = 0) const {
    TapTable table{first.taps, {}};
    for (int64_t output = begin; output < begin + count; ++output) {
      const int64_t periods = floor_div(output, outputs).value();
      for (int64_t tap = 0, row = (output - periods * outputs) * first.taps; tap < first.taps; ++tap) {
        table.indices.push_back(first.indices[row + tap] + periods * inputs - origin);
        if (!first.weights.empty()) table.weights.push_back(first.weights[row + tap]);
      }
    }
    return table;
  }
};

/// Whether two tables agree in their first `count` outputs, once the steps before the clip stand for its first.
bool reads_alike(const TapTable& pattern, const TapTable& table, int64_t count) {
  // Weights come from positions in float32, and one that is nearly zero may be on either side.
  constexpr double most_difference = 1e-2;
  for (int64_t row = 0; row < count * table.taps; row += table.taps) {
    std::map<int64_t, double> differences;
    for (int64_t i = row; i < row + table.taps; ++i) {
      const int64_t index = std::max<int64_t>(pattern.indices[i], 0);
      if (table.weights.empty() && index != table.indices[i]) return false;
      if (table.weights.empty()) continue;
      differences[index] += pattern.weights[i];
      differences[table.indices[i]] -= table.weights[i];
    }
    if (std::ranges::any_of(differences, [](const auto& each) { return std::abs(each.second) > most_difference; }))
      return false;
  }
  return true;
}

/// A tap with no weight is made to read what its heaviest neighbour does, so that nothing waits for it.
void drop_weightless_taps(TapTable& table) {
  constexpr double least_weight = 1e-4;
  for (int64_t i = 0; i < std::ssize(table.weights); ++i) {
    if (std::abs(table.weights[i]) >= least_weight) continue;
    const auto row = table.weights.begin() + i / table.taps * table.taps;
    table.weights[i] = 0;
    table.indices[i] = table.indices[std::max_element(row, row + table.taps) - table.weights.begin()];
  }
}

/// The tables have a row for each step of `extent`.
TapPattern find_pattern(const StreamedNode& s, const Dim& extent, Value indices, Value weights) {
  const int64_t outputs = s.steps_in_period(extent);
  const int64_t inputs = s.steps_in_period(s.node.inputs[0].dim(s.sequence(0).axis));
  const Bindings clip = s.clip.short_clip(extent, 2 * probed_periods * outputs);
  const Ints positions = s.clip.table(indices, clip).integers();
  const TapPattern whole{extent.evaluate(clip),
                         0,
                         {std::ssize(positions) / extent.evaluate(clip), positions,
                          weights ? to_reals(s.clip.table(weights, clip)) : std::vector<double>{}}};
  for (int64_t repeats = std::gcd(outputs, inputs); repeats > 0; --repeats) {
    if (outputs % repeats != 0 || inputs % repeats != 0) continue;
    // This period is clear of the clip's start, and early enough for exact positions.
    constexpr int64_t model_period = 8;
    TapPattern pattern{outputs / repeats, inputs / repeats, {}};
    pattern.first = whole.rows(model_period * pattern.outputs, pattern.outputs, model_period * pattern.inputs);
    drop_weightless_taps(pattern.first);
    const int64_t count = whole.outputs / 2;
    if (reads_alike(pattern.rows(0, count), whole.first, count)) return pattern;
  }
  fail("the steps that it reads depend on the length of the clip");
}

/// `read` gets a window of steps, and tables [outputs, taps] for it.
Stream read_by_pattern(const StreamedNode& s, const TapPattern& pattern,
                       const std::function<Value(Value steps, Value indices, Value weights)>& read) {
  // Each period of the input completes as many outputs as it can.
  int64_t lag = 0;
  for (int64_t i = 0; i < std::ssize(pattern.first.indices); ++i) {
    lag = std::max(lag, floor_div(pattern.first.indices[i], pattern.inputs).value() * pattern.outputs -
                            i / pattern.first.taps);
  }
  const int64_t earlier = std::max<int64_t>(-std::ranges::min(pattern.rows(-lag, pattern.outputs).indices), 0);
  const Stream x = std::ranges::min(pattern.first.indices) < 0
                       ? s.streams.mirrored(s.sequence(0), earlier, Padding::edge)
                       : s.streams.padded(s.sequence(0), earlier);
  const Stream y = s.streams.slide(x, {earlier + pattern.inputs, pattern.inputs}, [&](Value steps, const Dim& count) {
    const Dim outputs = count * pattern.outputs;
    const TapTable table = pattern.rows(-lag, outputs.upper(), -earlier);
    const auto constant = [&](const Tensor& flat) {
      return slice(s.graph().add_constant(flat.reshaped({outputs.upper(), table.taps})), 0, 0, outputs);
    };
    return read(steps, constant(Tensor::of_integers(table.indices, DType::i32)),
                table.weights.empty() ? Value{} : constant(Tensor::of_reals(table.weights, DType::f64)));
  });
  return skipped(upsampled(y, pattern.outputs), lag);
}

Resample& resizing_of(Resample& layer) { return layer; }
Resample& resizing_of(IntegerResample& layer) { return layer.resize; }

template <class Layer> Stream stream_resample(const StreamedNode& s, Layer layer) {
  Resample& resize = resizing_of(layer);
  const auto which = static_cast<size_t>(s.operand(0).axis - resize.axis);
  if (which >= resize.sizes.size()) return s.stepwise()[0];
  if (!s.clip.grows(resize.sizes[which])) fail("it resizes the whole clip to a fixed length");
  Values operands = s.node.inputs;
  Value& indices = operands[1 + which];
  Value no_weights;
  Value& weights = resize.taps.empty() ? no_weights : operands[1 + resize.sizes.size() + which];
  const TapPattern pattern = find_pattern(s, resize.sizes[which], indices, weights);
  return read_by_pattern(s, pattern, [&](Value steps, Value block_indices, Value block_weights) {
    operands[0] = steps;
    resize.sizes[which] = block_indices.dim(0);
    indices = reshape(block_indices, {element_count(block_indices.shape())});
    if (weights) weights = cast(reshape(block_weights, indices.shape()), weights.dtype());
    return s.graph().add(layer, operands)[0];
  });
}

Stream stream_gather(const StreamedNode& s, int64_t axis) {
  if (!s.clip.grows(s.node.inputs[0].dim(axis))) return s.stepwise()[0];
  const int64_t among_indices = s.result_axis() - axis;
  const Value indices = move_axis(s.node.inputs[1], among_indices, 0);
  Stream y = read_by_pattern(s, find_pattern(s, indices.dim(0), indices, {}), [&](Value steps, Value rows, Value) {
    return gather(steps, reshape(rows, with_extent(indices.shape(), 0, rows.dim(0))), axis);
  });
  for (Value* part : {&y.block, &y.head}) {
    if (*part) *part = move_axis(*part, axis, s.result_axis());
  }
  y.axis = s.result_axis();
  return y;
}

/// The updates of a scatter, [outer, count, inner], as [outer, frames, length, inner].
Stream as_frames(const StreamedNode& s, int64_t length) {
  const Stream& x = s.operand(2);
  const Shape& shape = x.block.shape();
  if (x.sequences == 1) return s.streams.reshaped(x, {shape[0], 0, length, shape[2]}, 1);
  Stream y = s.streams.reshaped(x, {shape[0], length, 0, shape[2]}, 2);
  for (Value* part : {&y.block, &y.head}) {
    if (*part) *part = move_axis(*part, 2, 1);
  }
  y.axis = 1;
  return y;
}

/// Frames are added to zeros, each `hop` steps after the last. The updates list one frame after another, or the first
/// elements of all frames first.
Stream stream_overlap_add(const StreamedNode& s) {
  const Dim extent = s.node.inputs[0].dim(1);
  const Value base = behind_views(s.node.inputs[0]);
  const bool adds_to_zeros = uniform_number(base) == 0.0 && s.node.as<NamedOp>()->is("merge", to_string(Merge::add));
  if (!adds_to_zeros || !s.is_stream(2) || s.operand(2).axis != 1) fail("it writes to steps by their position");

  const Bindings clip = s.clip.short_clip(extent, probed_periods * s.steps_in_period(extent));
  const Ints places = s.clip.table(s.node.inputs[1], clip).integers();
  const int64_t sequences = s.operand(2).sequences;
  const auto gap = std::ranges::adjacent_find(places, [](int64_t a, int64_t b) { return b != a + 1; });
  const int64_t length = sequences > 1 ? sequences : gap == places.end() ? 1 : gap - places.begin() + 1;
  const int64_t count = std::ssize(places) / length;
  const int64_t hop = length * s.steps_in_period(extent) / s.steps_in_period(s.node.inputs[2].dim(1));
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] != places[0] + (sequences > 1 ? i % count * hop + i / count : i / length * hop + i % length) ||
        places[0] < 0)
      fail("it writes to steps by their position");
  }

  const int64_t overlaps = ceil_div(length, hop).value();
  const auto add_up = [&](Value window, const Dim& frames) {
    window = pad(window, Shape(4, 0), {0, 0, overlaps * hop - length, 0});
    Value sum;
    for (int64_t i = 0; i < overlaps; ++i) {
      const Value part = slice(slice(window, 1, i, frames), 2, (overlaps - 1 - i) * hop, hop);
      sum = sum ? sum + part : part;
    }
    return reshape(sum, {sum.dim(0), frames * hop, sum.dim(3)});
  };
  const Stream y = s.streams.slide(s.streams.padded(as_frames(s, length), overlaps - 1), {overlaps}, add_up);
  return s.streams.padded(upsampled(y, hop), places[0]);
}

} // namespace

std::vector<Stream> stream_by_table(const StreamedNode& s) {
  if (const auto* layer = s.node.as<Resample>()) return {stream_resample(s, *layer)};
  if (const auto* layer = s.node.as<IntegerResample>()) return {stream_resample(s, *layer)};
  if (const auto* lookup = s.node.as<Gather>()) return {stream_gather(s, lookup->axis)};
  if (s.node.primitive->name() == "scatter" && s.clip.grows(s.node.inputs[0].dim(1))) return {stream_overlap_add(s)};
  return {};
}

} // namespace ingot::translator
