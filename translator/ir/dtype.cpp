#include "ir/dtype.hpp"

#include <array>
#include <limits>

#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

enum class Category : uint8_t { real, signed_integer, unsigned_integer, other };

struct DTypeTraits {
  std::string_view name;
  std::string_view cpp_name;
  int64_t bits;
  Category kind;
};

const DTypeTraits& traits_of(DType type) {
  static constexpr std::array<DTypeTraits, static_cast<size_t>(DType::i2)> table{{
      {"float32", "float", 32, Category::real},
      {"uint8", "uint8_t", 8, Category::unsigned_integer},
      {"int8", "int8_t", 8, Category::signed_integer},
      {"uint16", "uint16_t", 16, Category::unsigned_integer},
      {"int16", "int16_t", 16, Category::signed_integer},
      {"int32", "int32_t", 32, Category::signed_integer},
      {"int64", "int64_t", 64, Category::signed_integer},
      {"string", "String", limits::string_bytes * 8, Category::other},
      {"bool", "bool", 8, Category::other},
      {"float16", "Float16", 16, Category::real},
      {"float64", "double", 64, Category::real},
      {"uint32", "uint32_t", 32, Category::unsigned_integer},
      {"uint64", "uint64_t", 64, Category::unsigned_integer},
      {"complex64", "Complex<float>", 64, Category::other},
      {"complex128", "Complex<double>", 128, Category::other},
      {"bfloat16", "BFloat16", 16, Category::real},
      {"float8e4m3fn", "Float8E4M3FN", 8, Category::real},
      {"float8e4m3fnuz", "Float8E4M3FNUZ", 8, Category::real},
      {"float8e5m2", "Float8E5M2", 8, Category::real},
      {"float8e5m2fnuz", "Float8E5M2FNUZ", 8, Category::real},
      {"uint4", "uint8_t", 4, Category::unsigned_integer},
      {"int4", "int8_t", 4, Category::signed_integer},
      {"float4e2m1", "Float4E2M1", 4, Category::real},
      {"float8e8m0", "Float8E8M0", 8, Category::real},
      {"uint2", "uint8_t", 2, Category::unsigned_integer},
      {"int2", "int8_t", 2, Category::signed_integer},
  }};
  return table.at(static_cast<size_t>(type) - 1);
}

} // namespace

std::string_view to_string(DType type) { return traits_of(type).name; }
std::string_view cpp_name(DType type) { return traits_of(type).cpp_name; }

int64_t byte_size(DType type) { return (traits_of(type).bits + 7) / 8; }
int64_t bit_size(DType type) { return traits_of(type).bits; }

bool is_float(DType type) { return traits_of(type).kind == Category::real; }
bool is_integer(DType type) { return is_signed(type) || traits_of(type).kind == Category::unsigned_integer; }
bool is_signed(DType type) { return traits_of(type).kind == Category::signed_integer; }
bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }
bool is_narrow_float(DType type) { return is_float(type) && byte_size(type) < 4; }

int64_t lowest_integer(DType type) { return is_signed(type) ? -highest_integer(type) - 1 : 0; }

int64_t highest_integer(DType type) {
  if (bit_size(type) == 64) return std::numeric_limits<int64_t>::max();
  return (int64_t{1} << (bit_size(type) - (is_signed(type) ? 1 : 0))) - 1;
}

} // namespace ingot::translator
