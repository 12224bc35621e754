// ONNX has no arithmetic on complex tensors, but some operators that are linear, or only compare, allow them.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

inline bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }

/// The real and imaginary parts, along a new last axis.
Value complex_parts(Value x);
Value from_complex_parts(Value parts);

} // namespace ingot::translator
