// A dense, row-major array of values: a constant, or a result of the evaluator.
#pragma once

#include <cstddef>
#include <span>

#include "ir/type.hpp"

namespace ingot::translator {

/// Copies share their elements, so write only to a tensor that you have just made.
class Tensor {
public:
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DType dtype, Ints sizes);

  static Tensor of_integers(const Ints& values, DType dtype = DType::i64);
  static Tensor of_reals(const std::vector<double>& values, DType dtype = DType::f32);
  static Tensor of_strings(const std::vector<std::string>& values);
  static Tensor scalar(double value, DType dtype);

  DType dtype() const { return dtype_; }
  const Ints& sizes() const { return sizes_; }
  Type type() const { return {dtype_, to_shape(sizes_)}; }
  int64_t rank() const { return static_cast<int64_t>(sizes_.size()); }
  int64_t count() const { return count_; }
  int64_t byte_count() const { return count_ * byte_size(dtype_); }

  std::byte* bytes() { return data_.get(); }
  const std::byte* bytes() const { return data_.get(); }
  template <class T> std::span<T> elements() { return {reinterpret_cast<T*>(bytes()), static_cast<size_t>(count_)}; }
  template <class T> std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(bytes()), static_cast<size_t>(count_)};
  }

  // Element access for any numeric type. Integers wrap; a real is truncated and clamped to fit one.
  double real(int64_t index) const;
  int64_t integer(int64_t index) const;
  void set_real(int64_t index, double value);
  void set_integer(int64_t index, int64_t value);
  /// Where set_real clamps to a float8 type's range, this gives infinity or NaN.
  void set_real_unsaturated(int64_t index, double value);
  std::string_view string(int64_t index) const;
  void set_string(int64_t index, std::string_view value);
  Ints integers() const;

  /// Copies `run` elements from a tensor of the same type.
  void copy_elements(int64_t index, const Tensor& from, int64_t from_index, int64_t run = 1);

  /// The same elements, shared, in another shape.
  Tensor reshaped(Ints sizes) const;
  /// A dense copy of the elements at offset + sum(position * strides).
  Tensor strided_copy(Ints sizes, const Ints& strides, int64_t offset = 0) const;

  /// Whether there is an element, and all have the same bits.
  bool is_uniform() const;
  size_t hash() const;
  /// The same type, shape and bits.
  bool operator==(const Tensor& other) const;

private:
  DType dtype_ = DType::f32;
  Ints sizes_{0};
  int64_t count_ = 0;
  std::shared_ptr<std::byte> data_;
};

inline std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes()), static_cast<size_t>(tensor.byte_count())};
}

Ints dense_strides(const Ints& sizes);

/// Steps `position` to the next one in row-major order. After the last it gives false.
bool advance(Ints& position, const Ints& sizes);

} // namespace ingot::translator
