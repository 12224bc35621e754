// What the codes in a quantised graph stand for, followed through the nodes that only move them.
#pragma once

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {

/// The scale and zero point with which a node reads or writes `codes`. Each is float32, and is one number or has the
/// rank of `codes`. An integer product knows of no scale.
struct Coding {
  Value codes;
  std::optional<Tensor> scale;
  Tensor zero;

  bool agrees_with(const Coding& other) const;
};

/// "scale 0.5 and zero point 3"
std::string to_string(const Coding& coding);

/// Those of the main graph whose parameters are constants.
class Codings {
public:
  explicit Codings(Scope& scope);

  /// Whether the graph itself moves codes between the two.
  bool are_joined(Value a, Value b) { return representative(a) == representative(b); }
  /// Of `x` and of all that are joined to it.
  const std::vector<Coding>& of(Value x) { return codings_[representative(x)]; }

private:
  Value representative(Value x);
  void add(Value codes, Value scale, Value zero);
  void add_operators(Scope& scope);

  std::unordered_map<Value, Value, ValueHash> joined_to_;
  std::unordered_map<Value, std::vector<Coding>, ValueHash> codings_;
};

} // namespace ingot::translator
