// Between elements of 4 or 2 bits that have a byte each, and ONNX's packing, which starts in the lowest bits.
#ifndef INGOT_KERNELS_INTEGER_BIT_PACKING_HPP
#define INGOT_KERNELS_INTEGER_BIT_PACKING_HPP

#include "ingot/core/convert.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

template <int Bits, class In, class Out> INGOT_NOINLINE void pack_bits(In in, Out out) {
  for (Index i = 0; i < element_count(out); ++i) out.data[i] = 0;
  for (Index i = 0; i < element_count(in); ++i) {
    const unsigned field = scalar::reinterpret<uint8_t>(in.data[i]) % (1U << Bits);
    out.data[i * Bits / 8] = uint8_t(out.data[i * Bits / 8] | field << (i * Bits % 8));
  }
}

template <int Bits, class In, class Out> INGOT_NOINLINE void unpack_bits(In in, Out out) {
  using T = typename Out::Element;
  using Field = detail::Conditional<detail::is_same<T, int8_t>, int8_t, uint8_t>;
  for (Index i = 0; i < element_count(out); ++i) {
    out.data[i] = scalar::reinterpret<T>(scalar::wrap<Bits>(Field(in.data[i * Bits / 8] >> (i * Bits % 8))));
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
