// Element types.
#pragma once

#include <cstdint>
#include <string_view>

namespace ingot::translator {

/// Numbered as in ONNX. Inside a graph, types narrower than a byte take one byte each.
enum class DType : uint8_t {
  f32 = 1,
  u8,
  i8,
  u16,
  i16,
  i32,
  i64,
  string,
  boolean,
  f16,
  f64,
  u32,
  u64,
  c64,
  c128,
  bf16,
  f8e4m3fn,
  f8e4m3fnuz,
  f8e5m2,
  f8e5m2fnuz,
  u4,
  i4,
  f4e2m1,
  f8e8m0,
  u2,
  i2,
};

/// "float32"
std::string_view to_string(DType type);
/// How generated code spells one element inside a graph: "float", "int64_t".
std::string_view cpp_name(DType type);

int64_t byte_size(DType type);
/// The width in a file or at a model's interface: 4 for int4.
int64_t bit_size(DType type);

bool is_float(DType type);
/// Signed or unsigned; bool is not one.
bool is_integer(DType type);
bool is_signed(DType type);
/// float16 or bfloat16, which compute in float.
bool is_half(DType type);
/// Those and the floats of a byte, for which C++ has no type.
bool is_narrow_float(DType type);

/// The range of an integer type; that of uint64 is cut to int64's.
int64_t lowest_integer(DType type);
int64_t highest_integer(DType type);

} // namespace ingot::translator
