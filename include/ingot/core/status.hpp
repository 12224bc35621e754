// What a run reports. The numbers are part of the C ABI and never change.
#pragma once

#include "ingot/core/config.hpp"

namespace ingot {
namespace shared_types {

enum class [[nodiscard]] Status : int{
    ok = 0,
    wrong_size = 1,         ///< A container holds another number of elements than its tensor.
    size_out_of_range = 2,  ///< A size given by the caller lies outside the range it was compiled for.
    bound_exceeded = 3,     ///< A size or an iteration count that depends on the data passed its bound.
    shape_mismatch = 4,     ///< The operands of a layer do not fit together at these sizes.
    index_out_of_range = 5, ///< An index in the data points outside its tensor.
    division_by_zero = 6,   ///< An integer was divided by zero.
    invalid_value = 7,      ///< Another operand has a value that its operator forbids.
    bad_weights = 8,        ///< A weight file is damaged, or belongs to another model.
    overlap = 9,            ///< An output, the state or the workspace shares memory with another argument.
    state_mismatch = 10,    ///< The state holds values for other sizes than those of this run.
};

/// For source files in which `Status` is a macro, as it is after Xlib.h.
using StatusCode = Status;

} // namespace shared_types
} // namespace ingot

/// Returns from the enclosing function unless the call gives Status::ok.
#define INGOT_TRY(...)                                                                                                 \
  do {                                                                                                                 \
    if (const ::ingot::StatusCode status_ = (__VA_ARGS__); status_ != ::ingot::StatusCode::ok) return status_;         \
  } while (false)
