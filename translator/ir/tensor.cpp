#include "ir/tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ir/limits.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

template <size_t Bytes> void copy_strided(std::byte* to, const std::byte* from, int64_t count, int64_t stride) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * Bytes, from + i * stride * int64_t{Bytes}, Bytes);
}

void copy_row(std::byte* to, const std::byte* from, int64_t count, int64_t stride, int64_t size) {
  if (stride == 1) {
    std::memcpy(to, from, count * size);
  } else if (size == 4) {
    copy_strided<4>(to, from, count, stride);
  } else if (size == 1) {
    copy_strided<1>(to, from, count, stride);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * size, from + i * stride * size, size);
  }
}

} // namespace

Tensor::Tensor(DType dtype, Ints sizes) : dtype_(dtype), sizes_(std::move(sizes)) {
  if (std::any_of(sizes_.begin(), sizes_.end(), [](int64_t size) { return size < 0; })) {
    fail(Status::shape_mismatch, "the shape {} is negative", to_string(sizes_));
  }
  const int64_t bytes = max_bytes(type());
  count_ = bytes / byte_size(dtype);
  // calloc leaves large blocks untouched until they are written.
  void* memory = bytes <= limits::workspace_bytes ? std::calloc(bytes + 1, 1) : nullptr;
  if (memory == nullptr) fail("there is not enough memory for a tensor {}", to_string(type()));
  data_.reset(static_cast<std::byte*>(memory), std::free);
}

Tensor Tensor::of_integers(const Ints& values, DType dtype) {
  Tensor tensor(dtype, {std::ssize(values)});
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set_integer(i, values[i]);
  return tensor;
}

Tensor Tensor::of_reals(const std::vector<double>& values, DType dtype) {
  Tensor tensor(dtype, {std::ssize(values)});
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set_real(i, values[i]);
  return tensor;
}

Tensor Tensor::of_strings(const std::vector<std::string>& values) {
  Tensor tensor(DType::string, {std::ssize(values)});
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set_string(i, values[i]);
  return tensor;
}

Tensor Tensor::scalar(double value, DType dtype) { return of_reals({value}, dtype).reshaped({}); }

std::string_view Tensor::string(int64_t index) const {
  if (dtype_ != DType::string) fail("expected strings, not {}", to_string(dtype_));
  const char* start = reinterpret_cast<const char*>(bytes()) + index * limits::string_bytes;
  return {start, std::find(start, start + limits::string_bytes - 1, '\0')};
}

void Tensor::set_string(int64_t index, std::string_view value) {
  if (std::ssize(value) >= limits::string_bytes) {
    fail(Status::bound_exceeded, "the string {} is longer than the limit of {} bytes", quoted_name(value),
         limits::string_bytes - 1);
  }
  char* start = reinterpret_cast<char*>(bytes()) + index * limits::string_bytes;
  std::fill(std::copy(value.begin(), value.end(), start), start + limits::string_bytes, '\0');
}

Ints Tensor::integers() const {
  Ints values(count_);
  for (int64_t i = 0; i < count_; ++i) values[i] = integer(i);
  return values;
}

void Tensor::copy_elements(int64_t index, const Tensor& from, int64_t from_index, int64_t run) {
  const int64_t size = byte_size(dtype_);
  if (run > 0) std::memcpy(bytes() + index * size, from.bytes() + from_index * size, run * size);
}

Tensor Tensor::reshaped(Ints sizes) const {
  if (element_count(to_shape(sizes)) != count_) {
    fail(Status::shape_mismatch, "cannot reshape {} to {}", to_string(sizes_), to_string(sizes));
  }
  Tensor result = *this;
  result.sizes_ = std::move(sizes);
  return result;
}

Tensor Tensor::strided_copy(Ints sizes, const Ints& strides, int64_t offset) const {
  Tensor result(dtype_, sizes);
  if (result.count_ == 0) return result;
  while (!sizes.empty() && sizes.back() == 1) sizes.pop_back();
  const int64_t run = sizes.empty() ? 1 : sizes.back();
  const int64_t stride = sizes.empty() ? 1 : strides[sizes.size() - 1];
  if (!sizes.empty()) sizes.pop_back();

  const int64_t size = byte_size(dtype_);
  std::byte* to = result.bytes();
  Ints position(sizes.size());
  do {
    int64_t start = offset;
    for (size_t axis = 0; axis < sizes.size(); ++axis) start += position[axis] * strides[axis];
    copy_row(to, bytes() + start * size, run, stride, size);
    to += run * size;
  } while (advance(position, sizes));
  return result;
}

bool Tensor::is_uniform() const {
  const int64_t size = byte_size(dtype_);
  return count_ > 0 && std::memcmp(bytes(), bytes() + size, byte_count() - size) == 0;
}

size_t Tensor::hash() const { return std::hash<std::string_view>()(bytes_of(*this)); }

bool Tensor::operator==(const Tensor& other) const {
  return dtype_ == other.dtype_ && sizes_ == other.sizes_ &&
         (count_ == 0 || data_ == other.data_ || std::memcmp(bytes(), other.bytes(), byte_count()) == 0);
}

Ints dense_strides(const Ints& sizes) {
  Ints strides(sizes.size(), 1);
  for (int64_t axis = std::ssize(sizes) - 2; axis >= 0; --axis) strides[axis] = strides[axis + 1] * sizes[axis + 1];
  return strides;
}

bool advance(Ints& position, const Ints& sizes) {
  for (int64_t axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
    if (++position[axis] < sizes[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

} // namespace ingot::translator
