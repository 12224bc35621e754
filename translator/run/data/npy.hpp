// NumPy's .npy format.
#pragma once

#include "ir/tensor.hpp"

namespace ingot::translator {

bool is_npy(std::string_view contents);
/// Whether to_npy() wrote it.
bool is_own_npy(std::string_view contents);

/// Takes either byte order, and Fortran order too.
Tensor parse_npy(std::string_view contents);

/// Types that NumPy lacks are widened to float32 or to bytes.
std::string to_npy(const Tensor& tensor);

} // namespace ingot::translator
