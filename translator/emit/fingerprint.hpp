// What a weight file must have in common with the program that loads it.
#pragma once

#include "emit/weights.hpp"

namespace ingot::translator {

/// The values that the API has from the model.
std::string describe_ports(const Model& model);

/// A hash of what the model computes from each member of `weights`, and of where and how that member lies. The
/// members' values, the text of the code, the workspace and the fusing of elementwise work play no part.
uint64_t weight_fingerprint(const Model& model, const Weights& weights);

} // namespace ingot::translator
