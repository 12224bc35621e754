// Sequences and optional values, which exist only while importing: the graph sees their parts.
#pragma once

#include "frontend/common/common_type.hpp"
#include "frontend/common/datum.hpp"

namespace ingot::translator {

/// For a sequence that nothing bounds.
constexpr int64_t default_capacity = 16;

struct Structure {
  enum class Kind : uint8_t {
    list,     ///< A sequence whose tensors are the parts. It costs nothing, but must be known when translating.
    table,    ///< Any sequence. The parts are those of a Table.
    optional, ///< The parts are those of the content, and then a bool that tells whether it is present.
  };
  Kind kind;
  /// Of a table's tensors. For the others, only the element type counts.
  CommonType element;
  /// Of an optional value's content; null for a tensor, which has no part if it is never present.
  std::shared_ptr<const Structure> content{};
};

bool is_list(const Datum& datum);
bool is_sequence(const Datum& datum);
bool is_optional(const Datum& datum);
/// Of the tensor, or of those inside.
DType element_dtype(const Datum& datum);

Datum make_list(Values tensors, DType dtype, std::optional<DType> half = {});

/// `content` may be left out, if `dtype` says what it would be.
Datum make_optional(const Datum& content, Value present, DType dtype);
/// Whether it is there, as a bool scalar. What is not optional always is.
Value presence(const Datum& datum, Graph& graph);
/// What an optional value holds if it is present, or else the datum itself.
Datum content_of(const Datum& datum);
/// The same, with a Status if it is not present.
Datum present_content(const Datum& datum);

/// A sequence whose length or positions only the run knows.
struct Table {
  CommonType element;
  Value rows;   ///< [capacity, element.room()], with each tensor at the start of its row.
  Value shapes; ///< [capacity, rank]
  Dim length;

  /// For tensors of one shape, which `rows` has after its first axis.
  static Table of_rows(Value rows, const Dim& length);
  /// A list must not be empty.
  static Table of(const Datum& sequence);
  static Table empty(Graph& graph, const CommonType& element);
  Datum datum(std::optional<DType> half) const;

  /// The same tensors in rows for another type. What does not fit gives a Status.
  Table resized(const CommonType& common, int64_t capacity) const;

  // Positions must have been checked.
  Value at(const Dim& position) const;
  Table inserted(Value x, const Dim& position) const;
  Table erased(const Dim& position) const;

  Value stacked() const;
  Value concatenated(int64_t axis) const;
};

Dim length_of(const Datum& sequence);
/// Adds a tensor at the end.
Datum appended(const Datum& sequence, const Datum& tensor);

} // namespace ingot::translator
