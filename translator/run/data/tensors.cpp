#include "run/data/tensors.hpp"

#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "support/error.hpp"

namespace ingot::translator {
namespace {

bool is_real_number(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::boolean; }

bool is_packed(DType dtype) { return bit_size(dtype) < 8 && dtype != DType::boolean; }

/// Copies one element, and tells whether it kept its value.
bool copy_exactly(Tensor& to, const Tensor& from, int64_t index) {
  if (is_float(from.dtype()) || is_float(to.dtype())) {
    to.set_real(index, from.real(index));
  } else {
    to.set_integer(index, from.integer(index));
  }
  return to.real(index) == from.real(index) && to.integer(index) == from.integer(index);
}

Ints time_first(int64_t rank, int64_t time_axis) {
  Ints order = axis_range(0, rank);
  std::rotate(order.begin(), order.begin() + time_axis, order.begin() + time_axis + 1);
  return order;
}

} // namespace

Tensor convert(const Tensor& tensor, DType dtype) {
  const DType from = tensor.dtype();
  if (from == dtype) return tensor;
  if (!is_real_number(from) || !is_real_number(dtype)) {
    fail("it holds {}, which cannot become {}", to_string(from), to_string(dtype));
  }
  Tensor result(dtype, tensor.sizes());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (is_float(from) && is_float(dtype)) {
      result.set_real(i, tensor.real(i));
    } else if (!copy_exactly(result, tensor, i)) {
      fail("element {} is {}, which {} cannot hold", i,
           is_float(from) ? text("{}", tensor.real(i)) : text("{}", tensor.integer(i)), to_string(dtype));
    }
  }
  return result;
}

Tensor recast(const Tensor& tensor, const Type& type, const Bindings& sizes) {
  Tensor result(type.dtype, evaluate(type.shape, sizes));
  Ints common = result.sizes();
  for (size_t axis = 0; axis < common.size(); ++axis) common[axis] = std::min(common[axis], tensor.sizes()[axis]);
  const Tensor part = convert(tensor.strided_copy(common, dense_strides(tensor.sizes())), type.dtype);
  const Ints strides = dense_strides(result.sizes());
  const int64_t run = std::exchange(common.back(), 1);
  Ints position(common.size());
  for (int64_t read = 0; read < part.count(); read += run, advance(position, common))
    result.copy_elements(std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0}), part, read,
                         run);
  return result;
}

Tensor into_ring(const Tensor& history, const Port::Ring& ring, const Type& stored) {
  const Ints order = time_first(history.rank(), ring.time_axis);
  return recast(history.strided_copy(permute(history.sizes(), order), permute(dense_strides(history.sizes()), order)),
                stored, {});
}

Tensor out_of_ring(const Tensor& stored, const Port::Ring& ring, const Type& history) {
  const Ints strides = dense_strides(stored.sizes());
  return stored.strided_copy(fixed_sizes(history.shape),
                             permute(strides, inverse(time_first(stored.rank(), ring.time_axis))),
                             ring.block * strides[0]);
}

Tensor random_tensor(DType dtype, const Ints& sizes, uint64_t seed) {
  // The standard fixes this generator's bits, but not those of its distributions.
  std::mt19937_64 bits(seed);
  Tensor result(dtype, sizes);
  for (int64_t i = 0; i < result.count(); ++i) {
    if (dtype == DType::string) {
      result.set_string(i, std::string(1, char('a' + bits() % 26)));
    } else if (is_float(dtype)) {
      result.set_real(i, std::ldexp(double(bits() >> 11), -52) - 1);
    } else if (is_real_number(dtype)) {
      result.set_integer(i, int64_t(bits() % (is_integer(dtype) && byte_size(dtype) == 1 ? 256 : 2)));
    }
  }
  return result;
}

int64_t packed_bytes(DType dtype, int64_t count) {
  return is_packed(dtype) ? (count * bit_size(dtype) + 7) / 8 : count * byte_size(dtype);
}

std::string pack(const Tensor& tensor) {
  const std::string_view bytes = bytes_of(tensor);
  if (!is_packed(tensor.dtype())) return std::string(bytes);
  const int64_t width = bit_size(tensor.dtype());
  std::string packed(packed_bytes(tensor.dtype(), tensor.count()), 0);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    char& byte = packed[i * width / 8];
    byte = char(byte | (bytes[i] & ((1 << width) - 1)) << (i * width % 8));
  }
  return packed;
}

Tensor unpack(std::string_view bytes, DType dtype, const Ints& sizes) {
  Tensor result(dtype, sizes);
  if (!is_packed(dtype)) {
    bytes.copy(reinterpret_cast<char*>(result.bytes()), result.byte_count());
    return result;
  }
  const int64_t width = bit_size(dtype);
  for (int64_t i = 0; i < result.count(); ++i) {
    const int field = (bytes[i * width / 8] >> (i * width % 8)) & ((1 << width) - 1);
    if (is_integer(dtype)) {
      result.set_integer(i, field);
    } else {
      result.bytes()[i] = std::byte(field);
    }
  }
  return result;
}

} // namespace ingot::translator
