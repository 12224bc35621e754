#include "frontend/common/structure.hpp"

#include "ir/builder.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/ragged.hpp"

namespace ingot::translator {
namespace {

using Kind = Structure::Kind;

bool has_kind(const Datum& datum, Kind kind) { return datum.structure != nullptr && datum.structure->kind == kind; }

Datum make(Structure structure, Values parts, std::optional<DType> half) {
  Datum datum;
  datum.parts = std::move(parts);
  datum.structure = std::make_shared<const Structure>(std::move(structure));
  datum.half = half;
  return datum;
}

/// Cuts an axis short, or fills it up with zeros.
Value with_extent(Value x, int64_t axis, const Dim& extent) {
  x = slice(x, axis, 0, min(x.dim(axis), extent));
  if (always_equal(x.dim(axis), extent)) return x;
  Shape rest = x.shape();
  rest[axis] = extent - x.dim(axis);
  return concat({x, zeros(x.graph(), rest, x.dtype())}, axis);
}

Value shape_row(Graph& graph, Shape shape, int64_t rank) {
  shape.resize(rank, -1);
  return sizes_vector(graph, shape);
}

Value repeated_shape(Graph& graph, const Shape& shape, const Dim& rows) {
  return expand(sizes_vector(graph, shape), {rows, std::ssize(shape)});
}

} // namespace

bool is_list(const Datum& datum) { return has_kind(datum, Kind::list); }
bool is_sequence(const Datum& datum) { return is_list(datum) || has_kind(datum, Kind::table); }
bool is_optional(const Datum& datum) { return has_kind(datum, Kind::optional); }

DType element_dtype(const Datum& datum) {
  return datum.structure != nullptr ? datum.structure->element.dtype : datum.parts.at(0).dtype();
}

Datum make_list(Values tensors, DType dtype, std::optional<DType> half) {
  for (const Value tensor : tensors) {
    if (tensor.dtype() != dtype) fail("a sequence of {} cannot hold {}", to_string(dtype), to_string(tensor.type()));
  }
  return make({Kind::list, {dtype}}, std::move(tensors), half);
}

Datum make_optional(const Datum& content, Value present, DType dtype) {
  Values parts = content.parts;
  parts.push_back(present);
  return make({Kind::optional, {dtype}, content.structure}, std::move(parts), content.half);
}

Value presence(const Datum& datum, Graph& graph) {
  return is_optional(datum) ? datum.parts.back() : scalar(graph, datum ? 1 : 0, DType::boolean);
}

Datum content_of(const Datum& datum) {
  if (!is_optional(datum)) return datum;
  Datum content = datum;
  content.parts.pop_back();
  content.structure = datum.structure->content;
  return content;
}

Datum present_content(const Datum& datum) {
  if (is_optional(datum)) require_all(datum.parts.back(), "the optional value is empty");
  Datum content = content_of(datum);
  if (!content) fail(Status::invalid_value, "the optional value is empty");
  return content;
}

Table Table::of_rows(Value rows, const Dim& length) {
  const Shape shape(rows.shape().begin() + 1, rows.shape().end());
  return {CommonType::of({rows.dtype(), shape}), reshape(rows, {rows.dim(0), element_count(shape)}),
          repeated_shape(rows.graph(), shape, rows.dim(0)), length};
}

Table Table::of(const Datum& sequence) {
  const Values& parts = sequence.parts;
  if (!is_list(sequence)) return {sequence.structure->element, parts[0], parts[1], length_of(sequence)};
  CommonType common = CommonType::of(parts.at(0).type());
  for (const Value part : parts) common = merge(common, CommonType::of(part.type()));
  Values rows;
  Values shapes;
  for (const Value part : parts) {
    rows.push_back(with_extent(reshape(part, {element_count(part.shape())}), 0, common.room()));
    shapes.push_back(shape_row(part.graph(), part.shape(), common.rank()));
  }
  return {common, stack(rows, 0), stack(shapes, 0), std::ssize(parts)};
}

Table Table::empty(Graph& graph, const CommonType& element) {
  return {element, zeros(graph, {0, element.room()}, element.dtype), zeros(graph, {0, element.rank()}, DType::i64), 0};
}

Datum Table::datum(std::optional<DType> half) const {
  return make({Kind::table, element}, {rows, shapes, size_scalar(rows.graph(), length)}, half);
}

Table Table::resized(const CommonType& common, int64_t capacity) const {
  Graph& graph = rows.graph();
  require_at_least(graph, capacity, length, "the sequence is longer than its bound", Status::bound_exceeded);
  for (int64_t axis = 0; axis < element.rank(); ++axis) {
    if (element.extents[axis].upper <= common.extents[axis].upper) continue;
    require_all(slice(slice(shapes, 0, 0, length), 1, axis, 1) <= double(common.extents[axis].upper),
                "a tensor of the sequence is larger than its bound", Status::bound_exceeded);
  }
  Table result{common, with_extent(with_extent(rows, 1, common.room()), 0, capacity), shapes, min(length, capacity)};
  if (const auto shape = common.exact()) {
    result.shapes = repeated_shape(graph, *shape, capacity);
  } else {
    const Value absent_axes = full(graph, {shapes.dim(0), common.rank() - element.rank()}, -1, DType::i64);
    result.shapes = with_extent(concat({shapes, absent_axes}, 1), 0, capacity);
  }
  return result;
}

Value Table::at(const Dim& position) const {
  const auto row_of = [&](Value matrix) { return reshape(slice(matrix, 0, position, 1), {matrix.dim(1)}); };
  return leading_tensor(row_of(rows), measure_shape(element, row_of(shapes), "extent"));
}

Table Table::inserted(Value x, const Dim& position) const {
  Table result = resized(merge(element, CommonType::of(x.type())), std::max(rows.dim(0).upper(), length.upper() + 1));
  result.rows = sequence_insert(result.rows, x, position, length);
  if (!result.element.exact()) {
    result.shapes =
        sequence_insert(result.shapes, shape_row(x.graph(), x.shape(), result.element.rank()), position, length);
  }
  result.length = length + 1;
  return result;
}

Table Table::erased(const Dim& position) const {
  return {element, sequence_erase(rows, position, length),
          element.exact() ? shapes : sequence_erase(shapes, position, length), max(length - 1, 0)};
}

Value Table::stacked() const {
  CommonType common = element;
  for (CommonExtent& extent : common.extents) extent.lower = 0;
  Shape shape = common.exact().value_or(Shape{});
  if (!common.exact()) shape = measure_shape(common, joined_extents(slice(shapes, 0, 0, length), -1), "extent");
  const Value used = slice(slice(rows, 0, 0, length), 1, 0, element_count(shape));
  shape.insert(shape.begin(), length);
  return reshape(used, shape);
}

Value Table::concatenated(int64_t axis) const {
  axis = normalize_axis(axis, element.rank());
  if (element.extents[axis].exact) {
    const Value layers = move_axis(stacked(), 0, axis);
    Shape shape = layers.shape();
    shape[axis + 1] = shape[axis] * shape[axis + 1];
    shape.erase(shape.begin() + axis);
    return reshape(layers, shape);
  }
  CommonType common = element;
  for (CommonExtent& extent : common.extents) extent.lower = 0;
  common.extents[axis].upper *= length.upper();
  const Value used = slice(shapes, 0, 0, length);
  const Shape shape = measure_shape(common, joined_extents(used, axis), "extent");
  return concat_from_sequence(slice(rows, 0, 0, length), slice(used, 1, axis, 1), shape, axis);
}

Dim length_of(const Datum& sequence) {
  return is_list(sequence) ? std::ssize(sequence.parts) : known_sizes(sequence.parts[2]).value_or(Shape{}).at(0);
}

Datum appended(const Datum& sequence, const Datum& tensor) {
  const Value x = tensor.parts.at(0);
  if (!is_list(sequence)) return Table::of(sequence).inserted(x, length_of(sequence)).datum(tensor.half);
  Values tensors = sequence.parts;
  tensors.push_back(x);
  return make_list(tensors, tensors[0].dtype(), tensor.half);
}

} // namespace ingot::translator
