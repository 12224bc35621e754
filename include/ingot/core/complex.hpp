// The element of a complex tensor.
#pragma once

#include "ingot/core/config.hpp"

namespace ingot {
namespace shared_types {

/// Laid out as std::complex and C's _Complex are.
template <class T> struct Complex {
  T real;
  T imag;
};

} // namespace shared_types
} // namespace ingot
