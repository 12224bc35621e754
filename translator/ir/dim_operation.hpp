// What the algebra of sizes keeps about the symbols that it makes.
#pragma once

#include "ir/dim.hpp"

namespace ingot::translator {

/// Every symbol that is not a named one.
struct DimOperation : Symbol {
  /// Its name is a hash of its text, and proofs know only its bounds. Each level of nesting can double the text, and
  /// this keeps the cost of a size the same however long its history.
  bool is_opaque;
  /// Of the operations inside one another.
  int64_t depth = 1;
  /// How many operations it takes as one expression, with no part shared.
  int64_t spelled_out = 1;
};

inline const DimOperation* as_operation(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::named ? nullptr : static_cast<const DimOperation*>(&symbol);
}

} // namespace ingot::translator
