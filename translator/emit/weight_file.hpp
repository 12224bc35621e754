// What --weights file writes.
#pragma once

#include "emit/weights.hpp"

namespace ingot::translator {

/// The values that the API has from the model.
std::string port_facts(const Model& model);

/// A hash of all that a program must have in common with the translation that wrote a weight file: `code`, which
/// declares the weights and holds the layers, and the values that the API has from the model.
uint64_t weight_fingerprint(std::string_view code, const Model& model);

std::string weight_file(const Weights& weights, uint64_t fingerprint);

} // namespace ingot::translator
