// The whole way: import, simplify, lower, plan and emit. To evaluate a model, pass its graph to ir/evaluator.hpp.
#pragma once

#include "emit/emit.hpp"
#include "frontend/onnx/import.hpp"

namespace ingot::translator {

struct Translation {
  Model model;
  Generated generated;
};

/// What --skip-pass takes besides "all", in the order in which they first run.
std::vector<std::string> pass_names();

/// Simplifies and lowers an imported model.
void optimize(Model& model, const Options& options);

Translation translate(const Source& source, const Options& options);

} // namespace ingot::translator
