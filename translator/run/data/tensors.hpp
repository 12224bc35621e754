// Tensors on their way into a model and out of it.
#pragma once

#include "ir/model.hpp"

namespace ingot::translator {

/// Rounds between floating-point types, and refuses any other conversion that would change a value.
Tensor convert(const Tensor& tensor, DType dtype);

/// The start of each axis of `tensor` as a tensor of this type, with zeros where it has no elements. This takes a
/// cache into its storage and out of it.
Tensor recast(const Tensor& tensor, const Type& type, const Bindings& sizes);

/// A history as the first window of its ring has it, and the history that the first run leaves there.
Tensor into_ring(const Tensor& history, const Port::Ring& ring, const Type& stored);
Tensor out_of_ring(const Tensor& stored, const Port::Ring& ring, const Type& history);

/// Floats from -1 to 1, bytes over their whole range, and 0 or 1 for wider integers, which are often indices or masks.
Tensor random_tensor(DType dtype, const Ints& sizes, uint64_t seed);

/// The bytes of `count` elements at the C ABI, where types narrower than a byte are packed.
int64_t packed_bytes(DType dtype, int64_t count);
std::string pack(const Tensor& tensor);
Tensor unpack(std::string_view bytes, DType dtype, const Ints& sizes);

} // namespace ingot::translator
