// What the fusion of a map into the node that produces one of its operands needs.
#pragma once

#include "ir/builder.hpp"

namespace ingot::translator {

/// A map moved back past the reshapes and transposes on one of its operands.
struct HoistedMap {
  Value producer;  ///< The operand before those views. Nothing else reads it.
  Values operands; ///< All of the map's, in the producer's axes.
  std::vector<PrimitivePtr> views;

  /// Applies the views, to give what the map gave.
  Value restore(Value result) const;
};

/// Fails where an operand cannot follow, or would need a copy that it did not need before.
std::optional<HoistedMap> hoist(Value map, size_t operand, const std::function<bool(Value)>& is_wanted_producer);

struct FusedProgram {
  MapProgram program;
  Values operands;
};

/// `second` with the result of `first` in the place of its operand `joint`. An operand that is absent stands for a
/// kernel's own result; the others are listed once each.
FusedProgram fuse(const FusedProgram& first, const FusedProgram& second, size_t joint);

/// Whether the compiler can still keep it in registers, and a person read it.
bool is_manageable(const FusedProgram& fused);

} // namespace ingot::translator
