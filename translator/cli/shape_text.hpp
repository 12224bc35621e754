// Sizes and shapes as they are typed on the command line.
#pragma once

#include "cli/command.hpp"
#include "options.hpp"

namespace ingot::cli {

/// "8" or "1..256"
SizeRange parse_range(const std::string& word);

/// "1x3x224x224" or "batch,1..256", or as tools print it: "float32[1, n]", "(5,)", "torch.Size([2, 3])". An extent of
/// ? or None has neither a range nor a name.
std::vector<ExtentChoice> parse_shape(const std::string& shape);

} // namespace ingot::cli
