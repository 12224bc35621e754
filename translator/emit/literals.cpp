#include "emit/literals.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/error.hpp"

namespace ingot::translator {
namespace {

template <class Real> std::string real_literal(Real value, std::string_view suffix) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INFINITY" : "INFINITY";
  std::string digits = text("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return digits.append(suffix);
}

std::string integer_literal(int64_t value, DType dtype) {
  if (dtype == DType::u64 || dtype == DType::u32) return text("{}U", static_cast<uint64_t>(value));
  return value == std::numeric_limits<int64_t>::min() ? "INT64_MIN" : std::to_string(value);
}

template <class Real> std::string complex_literal(const Tensor& tensor, int64_t index, std::string_view suffix) {
  const Real* parts = tensor.elements<Real>().data() + 2 * index;
  return text("{{{}, {}}}", real_literal(parts[0], suffix), real_literal(parts[1], suffix));
}

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

} // namespace

std::string float_literal(float value) { return real_literal(value, "f"); }
std::string double_literal(double value) { return real_literal(value, ""); }

std::string element_literal(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (is_integer(dtype)) return integer_literal(tensor.integer(index), dtype);
  switch (dtype) {
  case DType::f32: return float_literal(tensor.elements<float>()[index]);
  case DType::f64: return double_literal(tensor.real(index));
  case DType::boolean: return tensor.integer(index) != 0 ? "true" : "false";
  case DType::string: return "{" + string_literal(tensor.string(index)) + "}";
  case DType::c64: return complex_literal<float>(tensor, index, "f");
  case DType::c128: return complex_literal<double>(tensor, index, "");
  default:
    return text("{}::from_bits({:#x})", cpp_name(dtype),
                is_half(dtype) ? tensor.elements<uint16_t>()[index] : tensor.elements<uint8_t>()[index]);
  }
}

std::string element_expression(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if ((dtype != DType::f32 && dtype != DType::f64) || std::isfinite(tensor.real(index))) {
    return element_literal(tensor, index);
  }
  const double value = tensor.real(index);
  return text("{}scalar::{}<{}>()", value < 0 ? "-" : "", std::isnan(value) ? "quiet_nan" : "infinity",
              cpp_name(dtype));
}

std::string string_literal(std::string_view bytes) {
  std::string result = "\"";
  for (const char c : bytes) {
    if (is_printable(c)) {
      // A question mark could start a trigraph.
      if (c == '"' || c == '\\' || c == '?') result += '\\';
      result += c;
    } else {
      const auto code = static_cast<unsigned char>(c);
      result.append({'\\', static_cast<char>('0' + code / 64), static_cast<char>('0' + code / 8 % 8),
                     static_cast<char>('0' + code % 8)});
    }
  }
  return result + '"';
}

std::string status_name(Status status) {
  switch (status) {
  case Status::ok: return "ok";
  case Status::wrong_size: return "wrong_size";
  case Status::size_out_of_range: return "size_out_of_range";
  case Status::bound_exceeded: return "bound_exceeded";
  case Status::shape_mismatch: return "shape_mismatch";
  case Status::index_out_of_range: return "index_out_of_range";
  case Status::division_by_zero: return "division_by_zero";
  case Status::invalid_value: return "invalid_value";
  case Status::bad_weights: return "bad_weights";
  case Status::overlap: return "overlap";
  case Status::state_mismatch: return "state_mismatch";
  default: return text("{}", int(status));
  }
}

std::string status_literal(Status status) { return "Status::" + status_name(status); }

std::string comment_text(std::string_view bytes, size_t length) {
  std::string result;
  // The end of a long name says more than its start.
  if (bytes.size() > length) {
    result = "...";
    bytes.remove_prefix(bytes.size() - length + result.size());
  }
  for (const char c : bytes) result += is_printable(c) && std::strchr("\\*?", c) == nullptr ? c : '_';
  return result;
}

std::string identifier_part(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      result += c;
    } else if (c >= 'A' && c <= 'Z') {
      result += static_cast<char>(c - 'A' + 'a');
    } else if (!result.empty() && result.back() != '_') {
      result += '_';
    }
  }
  if (!result.empty() && result.back() == '_') result.pop_back();
  return result;
}

} // namespace ingot::translator
