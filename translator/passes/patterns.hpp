// Matching the maps of a freshly imported graph, which hold one operation each.
#pragma once

#include "ir/builder.hpp"

namespace ingot::translator {

/// The arguments of the map that produced `x`, if it does `op` and nothing else.
std::optional<std::vector<Operand>> match(const Operand& x, MapOp op);

/// Both orders of the two arguments of a commutative `op`, or nothing.
std::vector<std::pair<Operand, Operand>> match_either_way(const Operand& x, MapOp op);

/// If `x` is that one step on a tensor and perhaps a number, moves `x` back to the tensor and gives the number.
std::optional<double> undo(Value& x, MapOp op);

/// The value of a literal, or of a constant whose elements are all the same.
std::optional<double> uniform_number(const Operand& x);

Value without_reshape(Value x);

/// Whether `x` is a reshape or a transposition.
bool is_rearranged(Value x);

/// For an operand that broadcasts to `from`, the one that broadcasts to `to` as a reshape of that would, if there is
/// one.
Value reshape_broadcast(Value operand, const Shape& from, const Shape& to);

/// A tensor times a number.
struct Scaled {
  Value value;
  double factor = 1;
};

/// Strips multiplications and divisions by numbers.
Scaled without_scale(Value x);

} // namespace ingot::translator
