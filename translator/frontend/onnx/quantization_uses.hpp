// The scales and zero points with which a graph reads and writes its quantised tensors, followed through the nodes that
// only move them.
#pragma once

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {

/// The scale and zero point with which a node reads or writes `quantized`. Each is float32, and is one number or has
/// the rank of `quantized`. An integer product knows of no scale.
struct QuantizationUse {
  Value quantized;
  std::optional<Tensor> scale;
  Tensor zero;

  bool agrees_with(const QuantizationUse& other) const;
};

/// "scale 0.5 and zero point 3"
std::string to_string(const QuantizationUse& use);

/// Those of the main graph whose parameters are constants.
class QuantizationUses {
public:
  explicit QuantizationUses(Scope& scope);

  /// Whether the graph itself moves values between the two.
  bool are_joined(Value a, Value b) { return representative(a) == representative(b); }
  /// Of `x` and of all that are joined to it.
  const std::vector<QuantizationUse>& of(Value x) { return uses_[representative(x)]; }

private:
  Value representative(Value x);
  void add(Value quantized, Value scale, Value zero);
  void add_operators(Scope& scope);

  std::unordered_map<Value, Value, ValueHash> joined_to_;
  std::unordered_map<Value, std::vector<QuantizationUse>, ValueHash> uses_;
};

} // namespace ingot::translator
