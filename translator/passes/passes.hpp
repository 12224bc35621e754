// The rewrites between importing and planning.
#pragma once

#include "ir/model.hpp"
#include "options.hpp"

namespace ingot::translator {

/// In the order in which they first run.
std::vector<std::string> pass_names();

void optimize(Model& model, const Options& options);

} // namespace ingot::translator
