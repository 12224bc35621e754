// The quantised operators that ONNX Runtime's tools write in the domain com.microsoft.
#include "import/window.hpp"
#include "ir/primitives/matmul.hpp"
#include "ir/primitives/pool.hpp"
#include "ir/primitives/quantize.hpp"
#include "ir/primitives/reduce.hpp"
#include "ir/primitives/softmax.hpp"

namespace ingot::translator {
namespace {

/// The input at `first`, with the scale and the zero point that follow it.
Value real_input(const Call& c, size_t first, int64_t axis = 0) {
  return dequantize(c[first], c[first + 1], c.optional(first + 2), {.axis = axis});
}

/// With the scale at `first`, and the zero point after it.
Value coded_result(const Call& c, Value reals, size_t first, DType fallback) {
  return quantize(reals, c[first], c.optional(first + 1), c.has_input(first + 1) ? c[first + 1].dtype() : fallback);
}

Operators::Rule unary(std::function<Value(const Call&, Value)> function) {
  return [function](Call& c) { return coded_result(c, function(c, real_input(c, 0)), 3, c[0].dtype()); };
}

Operators::Rule binary(MapOp op) {
  return [op](Call& c) {
    return coded_result(c, elementwise(op, {real_input(c, 0), real_input(c, 3)}), 6, c[0].dtype());
  };
}

Value average_pool(const Call& c, Value x) {
  const bool is_last = c.flag("channels_last", 0);
  const Value pixels = is_last ? x : channels_last(x);
  const Window window = read_window(c, channels_first(pixels).shape(), c.integers("kernel_shape"));
  // Unlike AveragePool, this counts what the last window of ceil_mode overhangs too.
  const Value means = c.flag("count_include_pad", 0)
                          ? pool(pixels, Pooling::sum, window) / static_cast<double>(window.tap_count())
                          : pool(pixels, Pooling::average, window);
  return is_last ? means : channels_first(means);
}

Value global_average_pool(const Call& c, Value x) {
  const int64_t first = c.flag("channels_last", 0) ? 1 : 2;
  return reduce(x, Fold::mean, axis_range(first, std::max(first, first + x.rank() - 2)));
}

Value softmax_of(const Call& c, Value x) {
  const int64_t axis = normalize_axis(c.integer("axis", -1), x.rank());
  if (c.integer("opset", 13) >= 13) return softmax(x, axis);
  const Shape rows{element_count(x.shape(), 0, axis), element_count(x.shape(), axis, x.rank())};
  return reshape(softmax(reshape(x, rows), 1), x.shape());
}

Value qlinear_concat(Call& c) {
  Values parts;
  for (size_t first = 2; first < c.input_count(); first += 3) parts.push_back(real_input(c, first));
  return coded_result(c, concat(parts, c.integer("axis")), 0, c[2].dtype());
}

Value qgemm(Call& c) {
  const bool transposes_b = c.flag("transB", 0);
  const Value a = real_input(c, 0);
  const Value b = real_input(c, 3, transposes_b ? 0 : 1);
  Value product = matmul(c.flag("transA", 0) ? transpose(a, {1, 0}) : a, transposes_b ? transpose(b, {1, 0}) : b);
  if (c.has_input(6)) product = product + cast(c[6], DType::f32) * (c[1] * c[4]);
  if (c.real("alpha", 1) != 1) product = product * c.real("alpha", 1);
  return c.has_input(7) ? coded_result(c, product, 7, c[0].dtype()) : product;
}

/// The first `count` fields of `bits` bits in each of `rows` rows of bytes, lowest bits first.
Value unpack_fields(Value bytes, int64_t rows, int64_t count, int64_t bits) {
  if (bytes.dtype() != DType::u8) fail("packed weights must be uint8, not {}", to_string(bytes.dtype()));
  const int64_t per_byte = 8 / bits;
  const int64_t row_bytes = element_count(bytes.shape()).value() / rows;
  if (row_bytes * per_byte < count) fail("{} holds too few values of {} bits", to_string(bytes.type()), bits);
  bytes = reshape(bytes, {rows, row_bytes, 1});
  if (const Tensor* known = bytes.constant()) {
    // Folding the maps below would take seconds for a language model.
    Tensor fields(DType::u8, {rows, count});
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < count; ++i) {
        const int byte = known->elements<uint8_t>()[row * row_bytes + i / per_byte];
        fields.elements<uint8_t>()[row * count + i] =
            static_cast<uint8_t>((byte >> (i % per_byte * bits)) % (1 << bits));
      }
    }
    return bytes.graph().add_constant(fields);
  }
  const Value shifts =
      bytes.graph().add_constant(Tensor::of_integers(axis_range(0, per_byte), DType::u8)) * static_cast<double>(bits);
  const Value fields =
      elementwise(MapOp::bit_and, {elementwise(MapOp::shift_right, {bytes, shifts}), (1 << bits) - 1.0});
  return slice(reshape(fields, {rows, row_bytes * per_byte}), 1, 0, count);
}

Value matmul_n_bits(Call& c) {
  const int64_t depth = c.integer("K");
  const int64_t columns = c.integer("N");
  const int64_t bits = c.integer("bits", 4);
  const Granularity blocked{.axis = 1, .block = c.integer("block_size")};
  if (c.integer("weight_prepacked", 0) != 0)
    fail("its weights are packed for one device; export the model without weight_prepacked");
  if (bits != 2 && bits != 4 && bits != 8) fail("weights may have 2, 4 or 8 bits, not {}", bits);
  if (depth < 1 || columns < 1 || blocked.block < 1) fail("K, N and block_size must be positive");
  const Shape blocks{columns, ceil_div(depth, blocked.block)};

  const Value codes = unpack_fields(c[1], columns, depth, bits);
  const Value scales = reshape(c[2], blocks);
  Value zeros = scalar(c.graph(), 1 << (bits - 1), DType::u8);
  if (c.has_input(3)) {
    zeros = c[3].dtype() == DType::u8 ? unpack_fields(c[3], columns, blocks[1].value(), bits) : reshape(c[3], blocks);
  }
  const auto for_each_weight = [&](Value parameter) {
    return c.has_input(4) && parameter.rank() > 0 ? gather(parameter, c[4], 1)
                                                  : spread(parameter, codes.shape(), blocked);
  };
  const Value weights = c.has_input(4) || zeros.dtype() != DType::u8
                            ? dequantize_plainly(codes, for_each_weight(scales), for_each_weight(zeros))
                            : dequantize(codes, scales, zeros, blocked);
  const Value product = matmul(c[0], transpose(weights, {1, 0}));
  return c.has_input(5) ? product + c[5] : product;
}

} // namespace

void add_quantized_contrib_ops(Operators& ops) {
  ops.add("QLinearAdd", microsoft(), binary(MapOp::add));
  ops.add("QLinearMul", microsoft(), binary(MapOp::mul));
  ops.add("QLinearSigmoid", microsoft(), unary([](const Call& /*c*/, Value x) { return sigmoid(x); }));
  ops.add("QLinearLeakyRelu", microsoft(),
          unary([](const Call& c, Value x) { return where(x < 0, x * c.real("alpha", 0.01), x); }));
  ops.add("QLinearAveragePool", microsoft(), unary(average_pool));
  ops.add("QLinearGlobalAveragePool", microsoft(), unary(global_average_pool));
  ops.add("QLinearSoftmax", microsoft(), unary(softmax_of));
  ops.add("QLinearConcat", microsoft(), qlinear_concat);
  ops.add("QLinearWhere", microsoft(),
          [](Call& c) { return coded_result(c, where(c[0], real_input(c, 1), real_input(c, 4)), 7, c[1].dtype()); });
  ops.add("QGemm", microsoft(), qgemm);
  ops.add("MatMulNBits", microsoft(), matmul_n_bits);
}

} // namespace ingot::translator
