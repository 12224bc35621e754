// How a value crosses into or out of a body: as tensors whose types both sides know, whatever its own shape is.
#pragma once

#include "frontend/common/structure.hpp"

namespace ingot::translator {

struct Form {
  DType dtype;
  std::optional<DType> half{};
  /// Of the tensor, or of a sequence's tensors. None if there never is any.
  std::optional<TensorForm> tensor{};
  bool is_optional = false;
  bool is_sequence = false;
  ExtentForm length = ExtentForm::of(0);
  int64_t capacity = 0;

  bool operator==(const Form&) const = default;
};

/// Whether a size means something outside `body`. `counter` is that of the loop whose body it is, if any.
bool is_visible_outside(const Dim& size, const Graph& body, const SymbolPtr& counter = nullptr);

/// What `datum` looks like to those who know only the sizes that are `visible`.
Form form_of(const Datum& datum, const std::function<bool(const Dim&)>& visible);
/// A form that holds both. A tensor's has `mixes_ranks` if there is none.
Form merge(const Form& a, const Form& b);

/// A size beyond the form's bounds gives a Status.
Values pack(const Datum& datum, const Form& form, Graph& graph);
/// Takes the parts that pack() gave from `next`, and moves that on. New sizes are named after `stem`.
Datum unpack(Values::const_iterator& next, const Form& form, const std::string& stem);

/// `datum` for use in a body.
Datum captured(Datum datum, Graph& body);

} // namespace ingot::translator
