// The activations that ONNX Runtime's optimiser writes into FusedConv and FusedGemm.
#pragma once

#include "ir/builder.hpp"

namespace ingot::translator {

/// `name` is that of an ONNX operator, or empty; `parameters` are its attributes in the schema's order.
Value fused_activation(Value x, const std::string& name, const std::vector<double>& parameters);

} // namespace ingot::translator
