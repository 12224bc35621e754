// What is known of a tensor before it has values.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ingot::graph {

/// A mistake in an expression, a model or a file.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Numbered as in ONNX, whose other types may be cast to it.
enum class ElementType : uint8_t {
  float32 = 1,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  bfloat16 = 16,
};

template <class T>
concept Element = std::same_as<T, std::string> ||(std::is_arithmetic_v<T> && sizeof(T) <= 8);

template <Element T>
inline constexpr ElementType element_type = [] {
  using enum ElementType;
  if (std::same_as<T, std::string>) return string;
  if (std::same_as<T, bool>) return boolean;
  if (std::floating_point<T>) return sizeof(T) == 4 ? float32 : float64;
  if (std::is_signed_v<T>) return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
}();

/// A number, or the name of a symbolic dimension, or neither.
struct Extent {
  std::optional<int64_t> size;
  std::string name;

  Extent() = default;
  template <std::integral Integer> Extent(Integer fixed) : size(static_cast<int64_t>(fixed)) {}
  Extent(const char* symbol) : name(symbol) {}
  Extent(std::string symbol) : name(std::move(symbol)) {}

  bool operator==(const Extent&) const = default;
};

using Shape = std::vector<Extent>;

struct Type {
  ElementType dtype;
  Shape shape;

  bool operator==(const Type&) const = default;
};

/// "float32"
std::string to_string(ElementType dtype);
/// "[batch, 3, ?]"
std::string to_string(const Shape& shape);
/// "float32[batch, 3, ?]"
std::string to_string(const Type& type);

} // namespace ingot::graph
