// What `verify` makes of a path on its command line.
#pragma once

#include "cli/model_flags.hpp"
#include "run/verify/verify.hpp"

namespace ingot::cli {

/// What the command line says about all cases. It overrides case.json.
struct CaseDefaults {
  ModelFlags model_flags;
  std::vector<std::filesystem::path> data;
  Tolerance tolerance;
};

/// `path` itself, or the model.onnx or else model.tflite in it.
std::filesystem::path model_file(const std::filesystem::path& path);

/// A folder brings its test_data_set_N, and a case.json beside the data is honoured.
Case read_case(const std::filesystem::path& path, const CaseDefaults& defaults);

} // namespace ingot::cli
