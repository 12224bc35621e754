// The shapes of a model's inputs, from what the file declares and what the user chose.
#pragma once

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {

/// One for each input. Adds the bounded sizes to the model, with a note for each choice that was made for the user.
std::vector<Shape> choose_input_shapes(const std::vector<Declaration>& inputs, Importer& importer);

} // namespace ingot::translator
