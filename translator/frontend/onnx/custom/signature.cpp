#include "frontend/onnx/custom/signature.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "ir/builder.hpp"
#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

bool is_name_part(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }
bool is_name(std::string_view word) {
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) == 0 &&
         std::all_of(word.begin(), word.end(), is_name_part);
}

std::string without_blanks(std::string words) {
  std::erase(words, ' ');
  return words;
}

std::optional<DType> dtype_named(const std::string& name) {
  for (int code = static_cast<int>(DType::f32); code <= static_cast<int>(DType::i2); ++code) {
    if (const auto dtype = static_cast<DType>(code); to_string(dtype) == name)
      return is_half(dtype) ? DType::f32 : dtype;
  }
  return std::nullopt;
}

struct TypeText {
  std::string element;
  std::vector<std::string> extents;
};

TypeText split_type(const std::string& pattern) {
  const std::string words = without_blanks(pattern);
  const size_t open = words.find('[');
  if (open == std::string::npos || !words.ends_with(']') || !is_name(words.substr(0, open)))
    fail("{} should be an element type and a shape, as in float32[rows, 3]", quoted_name(pattern));
  TypeText parts{words.substr(0, open), {}};
  int depth = 0;
  for (const char letter : words.substr(open + 1, words.size() - open - 2)) {
    if (parts.extents.empty()) parts.extents.emplace_back();
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (letter == ',' && depth == 0) {
      parts.extents.emplace_back();
    } else {
      parts.extents.back() += letter;
    }
  }
  return parts;
}

/// Whole numbers and names with + - * /, brackets, min and max.
class SizeParser {
public:
  SizeParser(const std::string& expression, const std::map<std::string, Dim>& sizes)
      : source_(without_blanks(expression)), rest_(source_), sizes_(sizes) {}

  Dim whole() {
    Dim size = sum();
    if (!rest_.empty()) refuse();
    return size;
  }

private:
  [[noreturn]] void refuse() const { fail("cannot read the size {}", quoted_name(source_)); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  Dim sum_until(std::string_view closing) {
    if (++depth_ > limits::nesting) refuse();
    Dim size = sum();
    --depth_;
    if (!take(closing)) refuse();
    return size;
  }

  Dim factor() {
    if (take("(")) return sum_until(")");
    if (const bool is_min = take("min("); is_min || take("max(")) {
      const Dim first = sum_until(",");
      return is_min ? min(first, sum_until(")")) : max(first, sum_until(")"));
    }
    const std::string word(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_name_part));
    rest_.remove_prefix(word.size());
    if (is_name(word)) {
      if (!sizes_.contains(word)) fail("{} is neither an extent of an input nor an int attribute", quoted_name(word));
      return sizes_.at(word);
    }
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error != std::errc() || end != word.data() + word.size()) refuse();
    return number;
  }

  Dim product() {
    for (Dim size = factor();;) {
      if (take("*")) {
        size = size * factor();
      } else if (take("/")) {
        const Dim divisor = factor();
        if (divisor.upper() < 1) fail("the size {} divides by {}", quoted_name(source_), to_string(divisor));
        size = floor_div(size, divisor);
      } else {
        return size;
      }
    }
  }

  Dim sum() {
    for (Dim size = product();;) {
      if (take("+")) {
        size = size + product();
      } else if (take("-")) {
        size = size - product();
      } else {
        return size;
      }
    }
  }

  std::string source_;
  std::string_view rest_;
  const std::map<std::string, Dim>& sizes_;
  int64_t depth_ = 0;
};

} // namespace

void OperatorSignature::match(const std::string& pattern, const Type& actual) {
  const TypeText parts = split_type(pattern);
  const std::string complaint = text("an input is {}, which does not fit {}", to_string(actual), pattern);
  const bool is_variable = std::isupper(static_cast<unsigned char>(parts.element[0])) != 0;
  if (is_variable) dtypes_.try_emplace(parts.element, actual.dtype);

  const int64_t ellipses = std::count(parts.extents.begin(), parts.extents.end(), "...");
  const int64_t covered = actual.rank() - (std::ssize(parts.extents) - ellipses);
  if (ellipses > 1) fail("{} has more than one ...", quoted_name(pattern));
  if (covered < 0 || (ellipses == 0 && covered > 0)) fail("{}", complaint);
  auto next = actual.shape.begin();
  for (const std::string& extent : parts.extents) {
    if (is_name(extent)) sizes_.try_emplace(extent, *next);
    if (extent == "..." && !ellipsis_) ellipsis_.emplace(next, next + covered);
    next += extent == "..." ? covered : 1;
  }

  const Type wanted = type(pattern);
  if (wanted.dtype != actual.dtype || wanted.rank() != actual.rank()) fail("{}", complaint);
  for (int64_t axis = 0; axis < actual.rank(); ++axis)
    require_equal(graph_, wanted.shape[axis], actual.shape[axis], complaint);
}

Type OperatorSignature::type(const std::string& pattern) const {
  const TypeText parts = split_type(pattern);
  Type result{dtype(parts.element), {}};
  for (const std::string& extent : parts.extents) {
    if (extent != "...") {
      result.shape.push_back(size(extent));
      continue;
    }
    if (!ellipsis_) fail("{} has a ..., but no input has", quoted_name(pattern));
    result.shape.insert(result.shape.end(), ellipsis_->begin(), ellipsis_->end());
  }
  return result;
}

Dim OperatorSignature::size(const std::string& expression) const { return SizeParser(expression, sizes_).whole(); }

DType OperatorSignature::dtype(const std::string& name) const {
  if (dtypes_.contains(name)) return dtypes_.at(name);
  const std::optional<DType> named = dtype_named(name);
  if (!named) fail("{} is neither an element type, such as float32, nor that of an input", quoted_name(name));
  return *named;
}

} // namespace ingot::translator
