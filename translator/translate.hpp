// The whole way: import, rewrite, plan and emit. To evaluate a model, pass import_model()'s graph to ir/evaluator.hpp.
#pragma once

#include "emit/emit.hpp"
#include "frontend/onnx/import.hpp"
#include "passes/passes.hpp"

namespace ingot::translator {

struct Translation {
  Model model;
  Generated generated;
};

inline Translation translate(const Source& source, const Options& options) {
  Model model = import_model(source, options);
  optimize(model, options);
  Generated generated = emit(model, options);
  return {std::move(model), std::move(generated)};
}

} // namespace ingot::translator
