// Reads and writes one element of any numeric type as a double or an int64_t.
#include <cmath>
#include <limits>

#include "ingot/core/float_types.hpp"
#include "ir/tensor.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

/// Calls `use` with a value of the C++ type that stores `dtype`.
template <class Use> auto with_storage(DType dtype, Use use) {
  switch (dtype) {
  case DType::f32: return use(float{});
  case DType::f64: return use(double{});
  case DType::f16: return use(Float16{});
  case DType::bf16: return use(BFloat16{});
  case DType::f8e4m3fn: return use(Float8E4M3FN{});
  case DType::f8e4m3fnuz: return use(Float8E4M3FNUZ{});
  case DType::f8e5m2: return use(Float8E5M2{});
  case DType::f8e5m2fnuz: return use(Float8E5M2FNUZ{});
  case DType::f4e2m1: return use(Float4E2M1{});
  case DType::f8e8m0: return use(Float8E8M0{});
  case DType::i2:
  case DType::i4:
  case DType::i8: return use(int8_t{});
  case DType::boolean:
  case DType::u2:
  case DType::u4:
  case DType::u8: return use(uint8_t{});
  case DType::i16: return use(int16_t{});
  case DType::u16: return use(uint16_t{});
  case DType::i32: return use(int32_t{});
  case DType::u32: return use(uint32_t{});
  case DType::i64: return use(int64_t{});
  case DType::u64: return use(uint64_t{});
  default: fail("expected real numbers, not {}", to_string(dtype));
  }
}

int64_t truncate(double value, int64_t lowest, int64_t highest) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(lowest)) return lowest;
  return value >= static_cast<double>(highest) ? highest : static_cast<int64_t>(value);
}

int64_t truncate_to(DType dtype, double value) {
  constexpr double top_bit = 0x1p63;
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (dtype == DType::u64 && value >= top_bit)
    return value >= 2 * top_bit ? -1 : static_cast<int64_t>(static_cast<uint64_t>(value));
  return truncate(value, lowest_integer(dtype), highest_integer(dtype));
}

int64_t wrap_to(DType dtype, int64_t value) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (bit_size(dtype) >= 8) return value;
  const int64_t lowest = lowest_integer(dtype);
  return static_cast<int64_t>((static_cast<uint64_t>(value) - lowest) & ((1U << bit_size(dtype)) - 1)) + lowest;
}

enum class Overflow : uint8_t { saturate, to_infinity_or_nan };

void store_real(Tensor& tensor, int64_t index, double value, Overflow overflow) {
  const bool saturate = overflow == Overflow::saturate;
  with_storage(tensor.dtype(), [&]<class T>(T) {
    T& element = tensor.elements<T>()[index];
    if constexpr (std::is_integral_v<T>) {
      element = static_cast<T>(truncate_to(tensor.dtype(), value));
    } else if constexpr (std::is_same_v<T, Float8E8M0>) {
      element = T(static_cast<float>(value), PowerRounding::up, saturate);
    } else if constexpr (sizeof(T) == 1) {
      element = saturate ? T::saturated(value) : T(value);
    } else {
      element = static_cast<T>(value);
    }
  });
}

} // namespace

double Tensor::real(int64_t index) const {
  return with_storage(dtype_, [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_arithmetic_v<T>, double, float>;
    return static_cast<double>(static_cast<Wide>(elements<T>()[index]));
  });
}

int64_t Tensor::integer(int64_t index) const {
  return with_storage(dtype_, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(elements<T>()[index]);
    } else {
      return truncate_to(DType::i64, real(index));
    }
  });
}

void Tensor::set_real(int64_t index, double value) { store_real(*this, index, value, Overflow::saturate); }
void Tensor::set_real_unsaturated(int64_t index, double value) {
  store_real(*this, index, value, Overflow::to_infinity_or_nan);
}

void Tensor::set_integer(int64_t index, int64_t value) {
  with_storage(dtype_, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      elements<T>()[index] = static_cast<T>(wrap_to(dtype_, value));
    } else {
      set_real(index, static_cast<double>(value));
    }
  });
}

} // namespace ingot::translator
