// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include "frontend/onnx/file/stored_values.hpp"

namespace ingot::translator::quantizer {

/// The arrays under the names that NumPy gives them.
NamedTensors parse_npz(std::string_view contents);

} // namespace ingot::translator::quantizer
