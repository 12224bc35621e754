// How a value crosses into or out of a body: as tensors whose types both sides know, whatever its own shape is.
#pragma once

#include "frontend/common/structure.hpp"

namespace ingot::translator {

struct BoundaryType {
  DType dtype;
  std::optional<DType> half{};
  /// Of the tensor, or of a sequence's tensors. None if there never is any.
  std::optional<CommonType> tensor{};
  bool is_optional = false;
  bool is_sequence = false;
  CommonExtent length = CommonExtent::of(0);
  int64_t capacity = 0;

  bool operator==(const BoundaryType&) const = default;
};

/// Whether a size means something outside `body`. `counter` is that of the loop whose body it is, if any.
bool is_visible_outside(const Dim& size, const Graph& body, const SymbolPtr& counter = nullptr);

/// What `datum` looks like to those who know only the sizes that are `visible`.
BoundaryType boundary_type_of(const Datum& datum, const std::function<bool(const Dim&)>& visible);
/// A type that holds both. Its tensor has `mixes_ranks` if there is none.
BoundaryType merge(const BoundaryType& a, const BoundaryType& b);

/// A size beyond the type's bounds gives a Status.
Values pack(const Datum& datum, const BoundaryType& type, Graph& graph);
/// Takes the parts that pack() gave from `next`, and moves that on. New sizes are named after `stem`.
Datum unpack(Values::const_iterator& next, const BoundaryType& type, const std::string& stem);

/// `datum` for use in a body.
Datum captured(Datum datum, Graph& body);

} // namespace ingot::translator
