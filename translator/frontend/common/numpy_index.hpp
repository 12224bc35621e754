// Indices as NumPy spells them, such as [:, -1], for --output.
#pragma once

#include "ir/graph.hpp"
#include "options.hpp"

namespace ingot::translator {

/// `entries` is what stands between the brackets.
NumpyIndex parse_numpy_index(const std::string& entries);

Value indexed(Value x, const NumpyIndex& index);
Tensor indexed(const Tensor& tensor, const NumpyIndex& index);

} // namespace ingot::translator
