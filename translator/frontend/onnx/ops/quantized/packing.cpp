// Small integers, packed into words from the lowest bit up.
#include <bit>

#include "frontend/onnx/extents.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

/// Groups of values are the digits of one number, which takes `width` bits.
struct Grouping {
  int64_t radix;
  Ints places; ///< What each digit counts for.
  int64_t width;

  int64_t size() const { return std::ssize(places); }
  DType dtype() const { return width <= 32 ? DType::u32 : DType::u64; }
};

Grouping read_grouping(const Call& c) {
  if (c.has("bits")) {
    const int64_t bits = c.integer("bits");
    if (bits < 1 || bits > 8) fail("its bits must be from 1 to 8, not {}", bits);
    return {int64_t{1} << bits, {1}, bits};
  }
  const int64_t radix = c.integer("radix");
  const int64_t size = c.integer("group_size");
  if (radix < 2 || radix > 256 || size < 1) fail("its radix must be from 2 to 256, and its group_size positive");
  Ints places;
  int64_t limit = 1;
  for (; std::ssize(places) < size; limit *= radix) {
    if (limit > INT64_MAX / radix) fail("{} digits of radix {} do not fit 63 bits", size, radix);
    places.push_back(limit);
  }
  return {radix, places, static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(limit - 1)))};
}

int64_t word_bits(DType dtype) {
  if (dtype != DType::u8 && dtype != DType::u32) fail("its words must be uint8 or uint32, not {}", to_string(dtype));
  return bit_size(dtype);
}

/// Cuts the last axis to `length`, or fills it with zeros.
Value with_length(Value x, const Dim& length) {
  Shape added(x.rank(), 0);
  added.back() = length - x.dim(-1);
  return pad(x, Shape(x.rank(), 0), added);
}

Shape with_last_axes(Value x, int64_t replaced, const Shape& last) {
  Shape shape(x.shape().begin(), x.shape().end() - replaced);
  shape.insert(shape.end(), last.begin(), last.end());
  return shape;
}

/// Reads fields of `from` bits along the last axis as one string of bits, and cuts `count` fields of `to` bits from it.
Value recut(Value fields, int64_t from, int64_t to, const Dim& count) {
  Graph& graph = fields.graph();
  const DType dtype = fields.dtype();
  const int64_t sources = from % to == 0 ? 1 : (from + to - 2) / from + 1;
  const Value starts = iota_along(graph, count, 0, 2) * static_cast<double>(to);
  const Value positions = starts / static_cast<double>(from) + iota(graph, sources);
  const Value offsets = positions * static_cast<double>(from) - starts;
  const Value read = gather(with_length(fields, fields.dim(-1) + sources - 1), positions, -1);
  const Value lowered = elementwise(MapOp::shift_right, {read, cast(maximum(-offsets, 0), dtype)});
  const Value placed = elementwise(MapOp::shift_left, {lowered, cast(maximum(offsets, 0), dtype)});
  const Value mask = graph.add_constant(Tensor::of_integers({INT64_MAX >> (63 - to)}, dtype));
  return elementwise(MapOp::bit_and, {reduce(placed, Fold::sum, {-1}, KeepDims::no), mask});
}

Value pack(Call& c) {
  const Grouping grouping = read_grouping(c);
  const DType word = c.has("output_type") ? c.dtype("output_type") : DType::u8;
  const int64_t bits = word_bits(word);
  const int64_t axis = normalize_axis(c.integer("axis", -1), c[0].rank());
  if (c[0].dtype() != DType::u8) fail("its quantised values must be uint8, not {}", to_string(c[0].dtype()));
  const Value values = cast(move_axis(c[0], axis, -1), grouping.dtype());
  require_all(values < static_cast<double>(grouping.radix), text("a code is not below {}", grouping.radix));

  const Dim groups = ceil_div(values.dim(-1), grouping.size());
  const Value digits =
      reshape(with_length(values, groups * grouping.size()), with_last_axes(values, 1, {groups, grouping.size()}));
  const Value places = c.constant(Tensor::of_integers(grouping.places, grouping.dtype()));
  const Value numbers = reduce(digits * places, Fold::sum, {-1}, KeepDims::no);
  return move_axis(cast(recut(numbers, grouping.width, bits, ceil_div(groups * grouping.width, bits)), word), -1, axis);
}

Value unpack(Call& c) {
  const Grouping grouping = read_grouping(c);
  const int64_t bits = word_bits(c[0].dtype());
  const int64_t axis = normalize_axis(c.integer("axis", -1), c[0].rank());
  const Value words = cast(move_axis(c[0], axis, -1), grouping.dtype());
  const Dim room = floor_div(words.dim(-1) * bits, grouping.width);
  const Dim count = output_extent(c, c[1], {0, axis}, (room * grouping.size()).upper(), 1);
  require_equal(c.graph(), words.dim(-1), ceil_div(ceil_div(count, grouping.size()) * grouping.width, bits),
                text("{} words do not hold {} values", to_string(words.dim(-1)), to_string(count)));

  const Value numbers = unsqueeze(recut(words, bits, grouping.width, room), {-1});
  const Value places = c.constant(Tensor::of_integers(grouping.places, grouping.dtype()));
  const Value digits = elementwise(MapOp::mod, {numbers / places, static_cast<double>(grouping.radix)});
  const Value values = reshape(cast(digits, DType::u8), with_last_axes(digits, 2, {room * grouping.size()}));
  return move_axis(slice(values, -1, 0, count), -1, axis);
}

} // namespace

void add_packing_ops(Operators& ops) {
  ops.add("Pack", since(29), pack);
  ops.add("Unpack", since(29), unpack);
}

} // namespace ingot::translator
