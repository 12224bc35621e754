// Streams the primitives that only move elements.
#include <algorithm>

#include "ir/builder.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/strided_view.hpp"
#include "ops/signal/fft.hpp"
#include "passes/streaming/rules.hpp"

namespace ingot::translator {
namespace {

/// A Range through the clip, which is imported as the start of a long enough table.
Stream count_steps(const StreamedNode& s, const Slice& part) {
  const Tensor* table = s.node.inputs[0].constant();
  const int64_t axis = s.result_axis();
  bool counts =
      table != nullptr && table->sizes()[axis] == table->count() && part.starts[axis] == 0 && part.steps[axis] == 1;
  const int64_t origin = counts ? table->integer(0) : 0;
  const int64_t stride = counts ? table->integer(1) - origin : 0;
  for (int64_t i = 0; counts && i < table->count(); ++i)
    counts = table->real(i) == static_cast<double>(origin + i * stride);
  if (!counts) fail("it reads a table by the position in the clip");

  const Dim steps = s.steps_of(part.sizes[axis]);
  const auto [done, state] = s.streams.recall(scalar(s.graph(), 0, DType::i64), "position");
  s.streams.keep(state, done + size_scalar(s.graph(), steps));
  const Value positions = done + iota_along(s.graph(), steps, axis, table->rank());
  return {cast(positions * static_cast<double>(stride) + static_cast<double>(origin), table->dtype()), axis};
}

Stream stream_slice(const StreamedNode& s, const Slice& part) {
  if (s.clip.time_axes(s.node.inputs[0].shape()).empty()) return count_steps(s, part);
  const int64_t axis = s.operand(0).axis;
  if (!s.clip.grows(part.sizes[axis])) fail("it picks steps by their distance from an end of the clip");
  if (!part.starts[axis].is_constant() || !part.steps[axis].is_constant() || part.steps[axis].value() < 1)
    fail("it starts from the end of the clip");
  const Stream x = s.stepwise([&](const Values& operands) {
    Value rest = operands[0];
    for (int64_t other = 0; other < rest.rank(); ++other) {
      if (other != axis) rest = slice(rest, other, part.starts[other], part.sizes[other], part.steps[other]);
    }
    return Values{rest};
  })[0];
  if (part.sizes[axis] != s.node.inputs[0].dim(axis)) s.sequence(0);
  const Stream later = skipped(x, part.starts[axis].value());
  const int64_t step = part.steps[axis].value();
  if (step == 1) return later;
  return s.streams.slide(later, {.stride = step},
                         [&](Value steps, const Dim& count) { return slice(steps, axis, 0, count, step); });
}

Stream stream_pad(const StreamedNode& s, const Pad& growth) {
  const int64_t axis = s.operand(0).axis;
  if (!growth.before[axis].is_constant()) fail("its padding before the clip has no fixed length");
  if (growth.before[axis] != 0 || growth.after[axis] != 0) s.sequence(0);
  const Value filler = growth.padding == Padding::constant ? s.node.inputs[1] : Value{};
  const Stream x = s.stepwise([&](const Values& operands) {
    return Values{pad(operands[0], with_extent(growth.before, axis, 0), with_extent(growth.after, axis, 0),
                      growth.padding, filler)};
  })[0];
  const int64_t count = growth.before[axis].value();
  return filler ? s.streams.padded(x, count, filler) : s.streams.mirrored(x, count, growth.padding);
}

Stream stream_concat(const StreamedNode& s, int64_t axis) {
  const Values& parts = s.node.inputs;
  const auto grows = [&](Value part) { return s.clip.grows(part.dim(axis)); };
  const auto signal = std::ranges::find_if(parts, grows);
  if (signal == parts.end()) return s.stepwise()[0];
  if (std::any_of(signal + 1, parts.end(), grows)) fail("it puts one whole clip behind another");
  const Stream& x = s.sequence(signal - parts.begin());
  return signal == parts.begin() ? x : s.streams.prefixed(x, concat({parts.begin(), signal}, axis));
}

Stream stream_expand(const StreamedNode& s, const Shape& shape) {
  const int64_t axis = s.result_axis();
  if (!s.is_stream(0)) return {expand(s.node.inputs[0], with_extent(shape, axis, s.steps_of(shape[axis]))), axis};
  return s.stepwise([&](const Values& operands) {
    return Values{expand(operands[0], with_extent(shape, axis, operands[0].dim(axis)))};
  })[0];
}

Stream stream_frames(const StreamedNode& s, const Frames& framing) {
  if (s.operand(0).axis != 1) return s.stepwise()[0];
  return s.streams.slide(s.sequence(0), {framing.length, framing.step}, [&](Value steps, const Dim& /*count*/) {
    return frames(steps, framing.length, framing.step);
  });
}

} // namespace

std::vector<Stream> stream_layout(const StreamedNode& s) {
  const Node& node = s.node;
  if (const auto* part = node.as<Slice>()) return {stream_slice(s, *part)};
  if (const auto* growth = node.as<Pad>()) return {stream_pad(s, *growth)};
  if (const auto* joined = node.as<Concat>()) return {stream_concat(s, joined->axis)};
  if (const auto* spread = node.as<Expand>()) return {stream_expand(s, spread->shape)};
  if (const auto* framing = node.as<Frames>()) return {stream_frames(s, *framing)};
  if (const auto* view = node.as<Reshape>()) return {s.streams.reshaped(s.operand(0), view->shape, s.result_axis())};
  return node.as<Transpose>() != nullptr || node.as<StridedView>() != nullptr ? s.stepwise() : std::vector<Stream>{};
}

} // namespace ingot::translator
