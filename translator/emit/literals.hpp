// Values and names as C and C++ text. Whatever comes from a model passes through here.
#pragma once

#include "ingot/core/status.hpp"
#include "ir/tensor.hpp"

namespace ingot::translator {

/// Reads back as exactly this float: "0.5f", "-INFINITY".
std::string float_literal(float value);
std::string double_literal(double value);
/// One element, for an initialiser of cpp_name(dtype).
std::string element_literal(const Tensor& tensor, int64_t index);
/// The same for an operand in a layer, where -ffast-math must not see an infinity or a NaN.
std::string element_expression(const Tensor& tensor, int64_t index);
/// In double quotes, and plain ASCII whatever the bytes are.
std::string string_literal(std::string_view bytes);
/// "Status::shape_mismatch"
std::string status_literal(Status status);
/// "index_out_of_range"
std::string status_name(Status status);

/// Safe in a comment of either kind, on one line, and cut to `length`.
std::string comment_text(std::string_view bytes, size_t length = 80);
/// Lowercase letters, digits and single underscores between them; empty if `name` has none. It may start with a
/// digit or be a keyword, so give it a prefix.
std::string identifier_part(std::string_view name);

} // namespace ingot::translator
