// The element of a complex tensor.
#pragma once

namespace ingot {

/// Laid out as std::complex and C's _Complex are.
template <class T> struct Complex {
  T real;
  T imag;
};

} // namespace ingot
