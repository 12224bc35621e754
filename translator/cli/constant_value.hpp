// A tensor that is given on the command line.
#pragma once

#include "cli/command.hpp"
#include "frontend/onnx/file/source.hpp"

namespace ingot::cli {

/// `value` is a file, a number, a string, or a list of those in JSON, whose outer brackets may be left out. It takes
/// the input's type, and its shape too if that is fixed.
Tensor constant_value(const std::string& value, const Declaration& input);

} // namespace ingot::cli
