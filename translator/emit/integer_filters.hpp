// The filters of an integer layer, packed for its kernel.
#pragma once

#include "emit/layer.hpp"
#include "ingot/kernels/integer/layout.hpp"
#include "ops/integer/integer_conv.hpp"

namespace ingot::translator {

// Each stores the tables, and gives the expression for the kernel's argument.

std::string panel_filters(Layer& layer, const IntegerConv& conv, Runs runs);
std::string depthwise_filters(Layer& layer, const IntegerConv& conv);
std::string micro_filters(Layer& layer, const IntegerConv& conv);
std::string micro_depthwise_filters(Layer& layer, const IntegerConv& conv);

} // namespace ingot::translator
