#include "weights/layouts/exact_halves.hpp"

#include <bit>

#include "ingot/core/float_types.hpp"

namespace ingot::translator {

namespace {

template <class Half> std::optional<Tensor> exactly_as(const Tensor& floats, DType dtype) {
  Tensor halves(dtype, floats.sizes());
  Half* next = halves.elements<Half>().data();
  for (const float x : floats.elements<float>()) {
    const Half half(x);
    if (std::bit_cast<uint32_t>(float(half)) != std::bit_cast<uint32_t>(x)) return std::nullopt;
    *next++ = half;
  }
  return halves;
}

} // namespace

Value in_exact_halves(Value x) {
  if (x.constant() == nullptr || x.dtype() != DType::f32) return x;
  std::optional<Tensor> halves = exactly_as<BFloat16>(*x.constant(), DType::bf16);
  if (!halves) halves = exactly_as<Float16>(*x.constant(), DType::f16);
  return halves ? x.graph().add_constant(*halves) : x;
}

} // namespace ingot::translator
