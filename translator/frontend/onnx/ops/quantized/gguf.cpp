// DequantizePacked, which reads the block formats of GGUF files.
#include <cmath>

#include "frontend/onnx/call.hpp"
#include "ops/indexing/indexing.hpp"

namespace ingot::translator {
namespace {

/// The fields of all blocks at once. Each is float32 with a row for each block, and offsets count bytes.
struct Blocks {
  Value bytes; ///< [blocks, bytes of one]

  Value raw(int64_t offset, int64_t count) const { return slice(bytes, 1, offset, count); }
  Value unsigned_bytes(int64_t offset, int64_t count) const { return cast(raw(offset, count), DType::f32); }
  Value signed_bytes(int64_t offset, int64_t count) const {
    return cast(cast(raw(offset, count), DType::i8, MapOp::bit_cast), DType::f32);
  }

  Value half(int64_t offset) const {
    return cast(cast(word(offset, DType::u16), DType::f16, MapOp::bit_cast), DType::f32);
  }
  Value single(int64_t offset) const { return cast(word(offset, DType::u32), DType::f32, MapOp::bit_cast); }

  /// Codes of `bits` bits. A run of bytes gives the lowest code of each byte, then the next of each, and so on.
  Value fields(int64_t offset, int64_t count, int64_t bits, int64_t run) const {
    const Value runs = reshape(raw(offset, count), {bytes.dim(0), count / run, 1, run});
    const Value shifts = iota_along(bytes.graph(), 8 / bits, 0, 2, DType::u8) * static_cast<double>(bits);
    const Value all = elementwise(MapOp::bit_and, {elementwise(MapOp::shift_right, {runs, shifts}), (1 << bits) - 1.0});
    return cast(reshape(all, {bytes.dim(0), count * 8 / bits}), DType::f32);
  }

private:
  Value word(int64_t offset, DType dtype) const {
    Value sum = cast(raw(offset, 1), dtype);
    for (int i = 1; i < byte_size(dtype); ++i) sum = sum + cast(raw(offset + i, 1), dtype) * std::ldexp(1, 8 * i);
    return sum;
  }
};

/// Repeats each column for the elements of its part of the block.
Value each(Value parameters, int64_t elements) {
  const Shape& shape = parameters.shape();
  return reshape(expand(unsqueeze(parameters, {2}), {shape[0], shape[1], elements}), {shape[0], shape[1] * elements});
}

Value level(const std::vector<double>& levels, Value quants) {
  return gather(quants.graph().add_constant(Tensor::of_reals(levels)), cast(quants, DType::i32), 0);
}

Value nonlinear(Value quants) {
  return level({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}, quants);
}

/// Twice the values of float4e2m1.
Value doubled_float4(Value quants) { return level({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, quants); }

Value five_bits(const Blocks& b, int64_t offset) {
  return b.fields(offset + 4, 16, 4, 16) + b.fields(offset, 4, 1, 1) * 16;
}

Value q2_k(const Blocks& b) {
  const Values nibbles = split(b.fields(0, 16, 4, 16), 1, {16, 16});
  return each(b.half(80) * nibbles[0], 16) * b.fields(16, 64, 2, 32) - each(b.half(82) * nibbles[1], 16);
}

Value q3_k(const Blocks& b) {
  const Value scales = b.fields(96, 8, 4, 8) + b.fields(104, 4, 2, 4) * 16 - 32;
  return each(b.half(108) * scales, 16) * (b.fields(32, 64, 2, 32) + b.fields(0, 32, 1, 32) * 4 - 4);
}

/// Eight scales and eight minima have six bits each. The last four of each kind borrow the top bits of the first four.
Value with_six_bit_parameters(const Blocks& b, Value quants) {
  const Values nibbles = split(b.fields(12, 4, 4, 4), 1, {4, 4});
  const auto parameters = [&](int64_t kind) {
    const Value first = b.unsigned_bytes(4 + 4 * kind, 4);
    const Value top = floor(first / 64);
    return each(b.half(2 * kind) * concat({first - top * 64, nibbles[kind] + top * 16}, 1), 32);
  };
  return parameters(0) * quants - parameters(1);
}

Value q6_k(const Blocks& b) {
  const Value quants = b.fields(0, 128, 4, 64) + b.fields(128, 64, 2, 32) * 16 - 32;
  return each(b.half(208) * b.signed_bytes(192, 16), 16) * quants;
}

Value iq4_xs(const Blocks& b) {
  const Value scales = b.fields(4, 4, 4, 1) + b.fields(2, 2, 2, 1) * 16 - 32;
  return each(b.half(0) * scales, 32) * nonlinear(b.fields(8, 128, 4, 16));
}

/// A byte is a fraction of 256, whose leading ternary digits are the values.
Value tq1_0(const Blocks& b) {
  const auto digits = [&](int64_t offset, int64_t count, int64_t places) {
    const Value powers = b.bytes.graph().add_constant(Tensor::of_integers({1, 3, 9, 27, 81}, DType::u8));
    const Value fractions = unsqueeze(b.raw(offset, count), {1}) * unsqueeze(slice(powers, 0, 0, places), {1});
    return reshape(floor(cast(fractions, DType::f32) * (3.0 / 256)), {b.bytes.dim(0), places * count});
  };
  return b.half(52) * (concat({digits(0, 32, 5), digits(32, 16, 5), digits(48, 4, 4)}, 1) - 1);
}

Value mxfp4(const Blocks& b) {
  std::vector<double> halved_scales(256);
  for (int code = 0; code < 256; ++code) halved_scales[code] = std::ldexp(1, code - 128);
  return level(halved_scales, b.raw(0, 1)) * doubled_float4(b.fields(1, 16, 4, 16));
}

/// The scales are float8e4m3 without a sign, where the code of NaN stands for zero.
Value nvfp4(const Blocks& b) {
  std::vector<double> halved_scales(256);
  for (int code = 0; code < 256; ++code) {
    const int exponent = code / 8 % 16;
    halved_scales[code] = code == 127 ? 0 : std::ldexp(code % 8 + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 11);
  }
  return each(level(halved_scales, b.raw(0, 4)), 16) * doubled_float4(b.fields(4, 32, 4, 8));
}

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  Value (*decode)(const Blocks&);
};

// clang-format off
constexpr Format formats[] = {
    {"gguf:q1_0", 128, 18, [](const Blocks& b) { return b.half(0) * (b.fields(2, 16, 1, 1) * 2 - 1); }},
    {"gguf:q2_0", 64, 18, [](const Blocks& b) { return b.half(0) * (b.fields(2, 16, 2, 1) - 1); }},
    {"gguf:q4_0", 32, 18, [](const Blocks& b) { return b.half(0) * (b.fields(2, 16, 4, 16) - 8); }},
    {"gguf:q4_1", 32, 20, [](const Blocks& b) { return b.half(0) * b.fields(4, 16, 4, 16) + b.half(2); }},
    {"gguf:q5_0", 32, 22, [](const Blocks& b) { return b.half(0) * (five_bits(b, 2) - 16); }},
    {"gguf:q5_1", 32, 24, [](const Blocks& b) { return b.half(0) * five_bits(b, 4) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](const Blocks& b) { return b.half(0) * b.signed_bytes(2, 32); }},
    {"gguf:q8_1", 32, 36, [](const Blocks& b) { return b.half(0) * b.signed_bytes(4, 32); }},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, [](const Blocks& b) { return with_six_bit_parameters(b, b.fields(16, 128, 4, 32)); }},
    {"gguf:q5_k", 256, 176, [](const Blocks& b) {
       return with_six_bit_parameters(b, b.fields(48, 128, 4, 32) + b.fields(16, 32, 1, 32) * 16); }},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292, [](const Blocks& b) { return b.single(0) * b.signed_bytes(4, 256); }},
    {"gguf:iq4_nl", 32, 18, [](const Blocks& b) { return b.half(0) * nonlinear(b.fields(2, 16, 4, 16)); }},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, [](const Blocks& b) { return b.half(64) * (b.fields(0, 64, 2, 32) - 1); }},
    {"gguf:mxfp4", 32, 17, mxfp4},
    {"gguf:nvfp4", 64, 36, nvfp4}};
// clang-format on

const Format& format_of(const Call& c) {
  std::vector<std::string> names;
  for (const Format& format : formats) names.emplace_back(format.name);
  return *std::ranges::find(formats, c.choice("format", names), &Format::name);
}

Value dequantize_packed(Call& c) {
  const Format& format = format_of(c);
  const Ints sizes = c.integers("shape");
  if (sizes.empty() || std::ranges::min(sizes) < 0 || sizes.back() % format.elements != 0)
    fail("its shape {} does not end in whole blocks of {}", to_string(sizes), format.elements);
  if (c[0].dtype() != DType::u8) fail("its input must be uint8, not {}", to_string(c[0].dtype()));
  const DType dtype = c.has("output_dtype") ? c.dtype("output_dtype") : DType::f32;
  if (!is_float(dtype) || bit_size(dtype) < 16) fail("its output_dtype cannot be {}", to_string(dtype));
  const Dim blocks = floor_div(element_count(to_shape(sizes)), format.elements);
  const Value bytes = reshape(conform(c[0], {blocks * format.bytes}), {blocks, format.bytes});
  return cast(reshape(format.decode({bytes}), to_shape(sizes)), dtype);
}

} // namespace

void add_gguf_ops(Operators& ops) { ops.add("DequantizePacked", since(29), dequantize_packed); }

} // namespace ingot::translator
