// The operators that ONNX Runtime's weight-only quantisers write: a few bits for each weight, and a scale for each
// block.
#include "frontend/onnx/call.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/integer/weight_only_matmul.hpp"

namespace ingot::translator {
namespace {

/// The fields of `bits` bits along the last axis of bytes, lowest bits first.
Value split_bytes(Value bytes, int64_t bits) {
  const int64_t per_byte = 8 / bits;
  if (per_byte == 1) return bytes;
  const Value shifts =
      bytes.graph().add_constant(Tensor::of_integers(axis_range(0, per_byte), DType::u8)) * static_cast<double>(bits);
  const Value shifted = elementwise(MapOp::shift_right, {unsqueeze(bytes, {-1}), shifts});
  Shape shape = bytes.shape();
  shape.back() = shape.back() * per_byte;
  return reshape(elementwise(MapOp::bit_and, {shifted, (1 << bits) - 1.0}), shape);
}

/// The first `count` fields of `bits` bits in each of `rows` rows of bytes, lowest bits first.
Value unpack_fields(Value bytes, int64_t rows, int64_t count, int64_t bits) {
  if (bytes.dtype() != DType::u8) fail("packed weights must be uint8, not {}", to_string(bytes.dtype()));
  const int64_t per_byte = 8 / bits;
  const int64_t row_bytes = element_count(bytes.shape()).value() / rows;
  if (row_bytes * per_byte < count) fail("{} holds too few values of {} bits", to_string(bytes.type()), bits);
  bytes = reshape(bytes, {rows, row_bytes});
  if (const Tensor* known = bytes.constant()) {
    // Folding the maps below would take seconds for a language model.
    Tensor fields(DType::u8, {rows, count});
    uint8_t* next = fields.elements<uint8_t>().data();
    for (int64_t row = 0; row < rows; ++row) {
      const uint8_t* const own = known->elements<uint8_t>().data() + row * row_bytes;
      for (uint64_t bit = 0; bit < static_cast<uint64_t>(count * bits); bit += bits)
        *next++ = static_cast<uint8_t>((own[bit / 8] >> bit % 8) & ((1 << bits) - 1));
    }
    return bytes.graph().add_constant(fields);
  }
  return slice(split_bytes(bytes, bits), 1, 0, count);
}

int64_t bits_of(const Call& c) {
  const int64_t bits = c.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) fail("weights may have 2, 4 or 8 bits, not {}", bits);
  return bits;
}

/// The [K, N] weights of a MatMulNBits, in `graph`.
Value n_bit_weights(const Call& c, Graph& graph) {
  const auto input = [&](size_t index) { return graph.capture(c[index]); };
  const int64_t depth = c.integer("K");
  const int64_t columns = c.integer("N");
  const int64_t bits = bits_of(c);
  const Granularity blocked{.axis = 1, .block = c.integer("block_size")};
  if (c.integer("weight_prepacked", 0) != 0)
    fail("its weights are packed for one device; export the model without weight_prepacked");
  if (depth < 1 || columns < 1 || blocked.block < 1) fail("K, N and block_size must be positive");
  const Shape blocks{columns, ceil_div(depth, blocked.block)};

  const Value quantized = unpack_fields(input(1), columns, depth, bits);
  const Value scales = reshape(input(2), blocks);
  Value zeros = scalar(graph, 1 << (bits - 1), DType::u8);
  if (c.has_input(3)) {
    zeros = input(3).dtype() == DType::u8 ? unpack_fields(input(3), columns, blocks[1].value(), bits)
                                          : reshape(input(3), blocks);
  }
  const auto for_each_weight = [&](Value parameter) {
    return c.has_input(4) && parameter.rank() > 0 ? gather(parameter, input(4), 1)
                                                  : spread(parameter, quantized.shape(), blocked);
  };
  const Value weights = c.has_input(4) || zeros.dtype() != DType::u8
                            ? dequantize_plainly(quantized, for_each_weight(scales), for_each_weight(zeros))
                            : dequantize(quantized, scales, zeros, blocked);
  return transpose(weights, {1, 0});
}

bool has_constant_inputs(const Call& c, std::initializer_list<size_t> inputs) {
  return std::ranges::all_of(inputs,
                             [&](size_t input) { return !c.has_input(input) || c[input].constant() != nullptr; });
}

/// make(graph) gives a matrix of constants. It has a byte for each weight, and so gets a graph that ends here.
std::optional<BlockWeights> narrow_weights_of(const Call& c, const std::function<Value(Graph&)>& make) {
  Graph scratch(&c.graph());
  std::optional<BlockWeights> weights = block_weights(make(scratch), block_form_for(c.options()));
  for (Value& operand : weights ? std::span(weights->operands) : std::span<Value>())
    operand = c.constant(*operand.constant());
  return weights;
}

Value matmul_n_bits(Call& c) {
  constexpr int64_t int8_level = 4;
  const bool may_round = c.integer("accuracy_level", 0) == int8_level && has_constant_inputs(c, {1, 2, 3, 4}) &&
                         c[0].dtype() == DType::f32 && c[0].rank() > 0 && c[0].dim(-1) == c.integer("K");
  const std::optional<BlockWeights> weights =
      may_round ? narrow_weights_of(c, [&](Graph& graph) { return n_bit_weights(c, graph); }) : std::nullopt;
  const Value product =
      weights ? weight_only_matmul(c[0], *weights, Activations::int8) : matmul(c[0], n_bit_weights(c, c.graph()));
  return c.has_input(5) ? product + c[5] : product;
}

/// What the sixteen values of bitsandbytes stand for: 4-bit floats, or quantiles of the normal distribution.
std::vector<double> bnb_levels(bool is_normal) {
  if (is_normal) {
    return {-1.0,      -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0.0,
            0.0795803, 0.1609302,  0.2461123,   0.33791524,  0.44070983,  0.562617,    0.72295684,  1.0};
  }
  std::vector<double> levels;
  for (const double sign : {1, -1}) {
    for (const double twelfths : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0}) levels.push_back(sign * twelfths / 12);
  }
  return levels;
}

Value matmul_bnb4(Call& c) {
  const int64_t depth = c.integer("K");
  const int64_t columns = c.integer("N");
  const int64_t block = c.integer("block_size");
  if (depth < 1 || columns < 1 || block < 1) fail("K, N and block_size must be positive");
  c.ignore({"training_mode"}); // It only keeps a runtime from holding on to the widened weights.
  const Dim count = Dim(columns) * depth;
  const Dim pairs = ceil_div(count, 2);
  // Here the high bits come first.
  const Value swapped = slice(reshape(unpack_fields(c[1], 1, pairs.value() * 2, 4), {pairs, 2}), 1, 1, 2, -1);
  const Value quantized = cast(slice(reshape(swapped, {pairs * 2}), 0, 0, count), DType::i32);
  const Value levels = cast(c.constant(Tensor::of_reals(bnb_levels(c.flag("quant_type")))), c[2].dtype());
  const Value weights =
      reshape(gather(levels, quantized, 0) * spread(c[2], {count}, {.block = block}), {columns, depth});
  return matmul(c[0], c.flag("transB", 1) ? transpose(weights, {1, 0}) : weights);
}

/// For a constant table of embeddings with blocks along its rows, as language models have. It takes the form of their
/// weights, with which it may be tied.
Value gather_embeddings(const Call& c, const Shape& shape, int64_t block, Value rows) {
  if (!has_constant_inputs(c, {0, 2, 3}) || c[2].rank() != 2 || c[2].dim(0) != shape[0] || element_count(shape) == 0)
    return {};
  const int64_t bits = bits_of(c);
  const bool is_bytes = c[0].dtype() == DType::u8;
  const std::optional<BlockWeights> weights = narrow_weights_of(c, [&](Graph& graph) {
    const auto fields = [&](size_t input, const Dim& count) {
      const Value stored = graph.capture(c[input]);
      return is_bytes ? unpack_fields(stored, shape[0].value(), count.value(), bits) : stored;
    };
    const Value zeros =
        c.has_input(3) ? fields(3, c[2].dim(1)) : scalar(graph, is_bytes ? 1 << (bits - 1) : 0, c[0].dtype());
    return transpose(dequantize(fields(0, shape[1]), graph.capture(c[2]), zeros, {1, block}), {1, 0});
  });
  return weights ? block_gather(*weights, rows) : Value{};
}

/// Only the rows that are looked up are widened.
Value gather_block_quantized(Call& c) {
  const Value table = c[0];
  const int64_t axis = normalize_axis(c.integer("gather_axis", 0), table.rank());
  const int64_t blocked = normalize_axis(c.integer("quantize_axis", 1), table.rank());
  const int64_t bits = bits_of(c);
  const bool is_packed = table.dtype() == DType::u8 && bits < 8;
  if (is_packed && (axis == blocked || axis == table.rank() - 1))
    fail("it cannot gather along an axis on which bytes hold several weights");
  Shape shape = table.shape();
  if (is_packed) shape.back() = shape.back() * (8 / bits);
  int64_t block = c.integer("block_size", 128);
  if (block < 0) fail("a block cannot have {} elements", block);
  if (block == 0) block = std::max<int64_t>(shape[blocked].value(), 1);
  require_equal(c.graph(), c[2].dim(blocked), ceil_div(shape[blocked], block), "the scales do not fit the blocks");

  // Unlike Gather, this gives zeros for an index out of range.
  const Value extent = size_scalar(c.graph(), shape[axis]);
  const Value given = cast(reshape(c[1], {element_count(c[1].shape())}), DType::i64);
  const Value exists = logical_and(given >= -extent, given < extent);
  const Value rows = where(exists, where(given < 0, given + extent, given), 0);
  Shape result = shape;
  result.insert(result.erase(result.begin() + axis), c[1].shape().begin(), c[1].shape().end());
  const auto finish = [&](Value reals) {
    return reshape(where(unsqueeze(exists, axis_range(1, table.rank() - axis)), reals, 0), result);
  };
  const bool is_embedding = table.rank() == 2 && axis == 0 && blocked == 1;
  if (const Value found = is_embedding ? gather_embeddings(c, shape, block, rows) : Value{}) return finish(found);

  const Value block_rows = axis == blocked ? rows / static_cast<double>(block) : rows;

  const auto widened = [&](Value quantized) {
    return cast(is_packed ? split_bytes(quantized, bits) : quantized, DType::f32);
  };
  const Value quantized = widened(gather(table, rows, axis));
  const auto for_each_code = [&](Value parameter) {
    if (axis == blocked) return parameter;
    Shape wanted = parameter.shape();
    wanted[blocked] = shape[blocked];
    return spread(parameter, wanted, {blocked, block});
  };
  const Value scales = for_each_code(c[2].dim(axis) == 1 ? c[2] : gather(c[2], block_rows, axis));
  Value zeros = scalar(c.graph(), table.dtype() == DType::u8 ? 1 << (bits - 1) : 0, DType::f32);
  if (c.has_input(3)) {
    // The last byte of a row of zero points may have fields to spare.
    const Value all = widened(gather(c[3], block_rows, axis));
    zeros = for_each_code(is_packed ? slice_range(all, -1, 0, c[2].dim(-1)) : all);
  }
  return finish((quantized - zeros) * scales);
}

} // namespace

void add_quantized_blocks_ops(Operators& ops) {
  ops.add("MatMulNBits", microsoft(), matmul_n_bits);
  ops.add("MatMulBnb4", microsoft(), matmul_bnb4);
  ops.add("GatherBlockQuantized", microsoft(), gather_block_quantized);
}

} // namespace ingot::translator
