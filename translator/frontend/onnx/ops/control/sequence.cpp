// Sequences and optional values.
#include <algorithm>

#include "frontend/common/boundary_type.hpp"
#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/file/proto.hpp"
#include "frontend/onnx/ops/control/loop_builder.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

/// Up to this many tensors, a sequence is a list and work on it is written out.
constexpr int64_t longest_list = 256;

Datum sequence_at(const Call& c, size_t index) {
  if (!c.has_input(index) || !is_sequence(content_of(c.datum(index))))
    fail("its input number {} is not a sequence", index);
  return present_content(c.datum(index));
}

Datum tensor_at(const Call& c, size_t index) {
  Datum datum = c[index];
  datum.half = c.datum(index).half;
  return datum;
}

Datum with_half(Datum datum, std::optional<DType> half) {
  datum.half = half;
  return datum;
}

Datum empty_list(DType declared) {
  return is_half(declared) ? make_list({}, DType::f32, declared) : make_list({}, declared);
}

/// Counts a negative position from the end, and checks that it is at most `last`.
Dim checked_position(Value position, const Dim& length, const Dim& last) {
  Graph& graph = position.graph();
  position = cast(reshape(position, {}), DType::i64);
  if (last.upper() < 0) fail(Status::index_out_of_range, "the sequence is empty");
  const Value forwards = where(position < 0, position + size_scalar(graph, length), position);
  const Dim index = measure(forwards, 0, last.upper(), "position", Status::index_out_of_range);
  require_at_least(graph, last, index, "the position lies outside the sequence", Status::index_out_of_range);
  return index;
}

Datum element_at(const Call& c, const Datum& sequence, const Dim& position) {
  if (is_list(sequence) && position.is_constant()) return with_half(sequence.parts.at(position.value()), sequence.half);
  const Table table = Table::of(sequence);
  if (table.element.mixes_ranks) {
    c.warn(text("the sequence mixes ranks, and taking a tensor with fewer than {} axes gives a Status",
                table.element.rank()));
  }
  return with_half(table.at(position), sequence.half);
}

Datum take(Call& c) {
  const Datum sequence = sequence_at(c, 0);
  const Dim length = length_of(sequence);
  return element_at(c, sequence, checked_position(c[1], length, length - 1));
}

Datum insert(Call& c) {
  const Datum sequence = sequence_at(c, 0);
  const Datum tensor = tensor_at(c, 1);
  const Dim length = length_of(sequence);
  const Dim position = c.has_input(2) ? checked_position(c[2], length, length) : length;
  if (position == length) return appended(sequence, tensor);
  if (!is_list(sequence) || !position.is_constant())
    return Table::of(sequence).inserted(c[1], position).datum(tensor.half);
  Values tensors = sequence.parts;
  tensors.insert(tensors.begin() + position.value(), c[1]);
  return make_list(tensors, c[1].dtype(), tensor.half);
}

Datum erase(Call& c) {
  Datum sequence = sequence_at(c, 0);
  const Dim length = length_of(sequence);
  const Dim position = checked_position(c.has_input(1) ? c[1] : size_scalar(c.graph(), -1), length, length - 1);
  if (!is_list(sequence) || !position.is_constant()) return Table::of(sequence).erased(position).datum(sequence.half);
  sequence.parts.erase(sequence.parts.begin() + position.value());
  return sequence;
}

Datum concatenate(Call& c) {
  const Datum sequence = sequence_at(c, 0);
  const int64_t axis = c.integer("axis");
  if (is_list(sequence)) {
    if (sequence.parts.empty()) fail(Status::shape_mismatch, "the sequence is empty");
    return with_half(c.flag("new_axis") ? stack(sequence.parts, axis) : concat(sequence.parts, axis), sequence.half);
  }
  const Table table = Table::of(sequence);
  return with_half(c.flag("new_axis") ? move_axis(table.stacked(), 0, axis) : table.concatenated(axis), sequence.half);
}

/// Parts of `size` along `axis`, of which the last may be shorter.
Datum split_evenly(const Call& c, int64_t axis, const Dim& size, KeepDims keep_dims) {
  const Value x = c[0];
  const std::optional<DType> half = c.datum(0).half;
  const Dim count = ceil_div(x.dim(axis), size);
  const auto part = [&](Graph& graph, const Dim& index) {
    const Dim extent = size == 1 ? 1 : max(min(size, x.dim(axis) - index * size), 0);
    const Value piece = slice(graph.capture(x), axis, index * size, extent);
    return with_half(keep_dims == KeepDims::yes ? piece : squeeze(piece, {axis}), half);
  };
  if (count.is_constant() && count.value() <= longest_list) {
    Values parts;
    for (int64_t i = 0; i < count.value(); ++i) parts.push_back(part(c.graph(), i).parts[0]);
    return make_list(parts, x.dtype(), half);
  }
  if (size == 1) {
    const Value rows = move_axis(x, axis, 0);
    return Table::of_rows(keep_dims == KeepDims::yes ? unsqueeze(rows, {axis + 1}) : rows, count).datum(half);
  }
  const Dim trips = min(count, x.dim(axis).upper());
  const auto append_part = [&](Graph& body, const Dim& index, const Data& carried) {
    return LoopResults{{appended(carried[0], part(body, index))}};
  };
  return build_loop(c, {c.graph(), trips, {make_list({}, x.dtype(), half)}, {0}}, append_part).carried[0];
}

Datum split_to_sequence(Call& c) {
  const Value x = c[0];
  const int64_t axis = normalize_axis(c.integer("axis"), x.rank());
  const int64_t most = x.dim(axis).upper();
  if (!c.has_input(1)) return split_evenly(c, axis, 1, c.flag("keepdims") ? KeepDims::yes : KeepDims::no);
  c.ignore({"keepdims"}); // Parts of given sizes keep their axis.
  if (c[1].rank() == 0) {
    const int64_t longest = std::max<int64_t>(most, 1);
    const Value size = minimum(cast(c[1], DType::i64), double(longest));
    return split_evenly(c, axis, measure(size, 1, longest, "part", Status::invalid_value), KeepDims::yes);
  }
  Shape sizes(part_count(c, 1));
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    sizes[i] = measure(element_of(c[1], i), 0, most, "part", Status::shape_mismatch);
  }
  return make_list(split(x, axis, sizes), x.dtype(), c.datum(0).half);
}

Data map_sequences(Call& c) {
  const Dim length = length_of(sequence_at(c, 0));
  for (const Datum& operand : c.data()) {
    if (is_sequence(operand)) require_equal(c.graph(), length_of(operand), length, "its sequences differ in length");
  }
  if (!c.has("body") || size_t(c.attribute("body")->g().output_size()) < c.output_count())
    fail("its body lacks outputs");
  LoopStart start{c.graph(), length, {}, {}};
  for (size_t i = 0; i < c.output_count(); ++i) {
    start.carried.push_back(
        empty_list(to_declaration(c.attribute("body")->g().output(int(i))).dtype.value_or(DType::f32)));
    start.outputs.push_back(i);
  }

  const auto map_one = [&](Graph& body, const Dim& index, Data results) {
    Data inputs;
    for (const Datum& operand : c.data()) {
      inputs.push_back(is_sequence(operand) ? element_at(c, captured(operand, body), index) : captured(operand, body));
    }
    const Data outputs = c.import_body("body", body, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!outputs[i].is_tensor()) fail("its body must give tensors");
      results[i] = appended(results[i], outputs[i]);
    }
    return LoopResults{results};
  };
  constexpr int64_t most_unrolled = 8;
  if (!length.is_constant() || length.value() > most_unrolled) return build_loop(c, start, map_one).carried;
  for (int64_t i = 0; i < length.value(); ++i) start.carried = map_one(c.graph(), i, start.carried).carried;
  return start.carried;
}

Datum wrap(Call& c) {
  c.ignore({"type"}); // An input has its own.
  if (c.has_input(0)) return make_optional(c.datum(0), scalar(c.graph(), 1, DType::boolean), element_dtype(c.datum(0)));
  if (!c.has("type")) fail("it needs an input or the attribute 'type'");
  onnx::ValueInfoProto declared;
  *declared.mutable_type() = c.attribute("type")->tp();
  const Datum none = empty_list(to_declaration(declared).dtype.value_or(DType::f32));
  return make_optional(declared.type().has_sequence_type() ? none : with_half({}, none.half),
                       scalar(c.graph(), 0, DType::boolean), element_dtype(none));
}

} // namespace

void add_sequence_ops(Operators& ops) {
  ops.add("SequenceEmpty", since(11),
          [](Call& c) { return empty_list(c.has("dtype") ? c.dtype("dtype") : DType::f32); });
  ops.add("SequenceConstruct", since(11),
          [](Call& c) { return make_list(c.inputs(), c[0].dtype(), tensor_at(c, 0).half); });
  ops.add("SequenceLength", since(11), [](Call& c) { return size_scalar(c.graph(), length_of(sequence_at(c, 0))); });
  ops.add("SequenceAt", since(11), take);
  ops.add("SequenceInsert", since(11), insert);
  ops.add("SequenceErase", since(11), erase);
  ops.add("ConcatFromSequence", since(11), concatenate);
  ops.add("SplitToSequence", since(11), split_to_sequence);
  ops.add("SequenceMap", since(17), map_sequences);
  ops.add("Optional", since(15), wrap);
  ops.add("OptionalHasElement", since(15), [](Call& c) { return presence(c.datum(0), c.graph()); });
  ops.add("OptionalGetElement", since(15), [](Call& c) { return present_content(c.datum(0)); });
}

} // namespace ingot::translator
