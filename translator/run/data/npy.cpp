#include "run/data/npy.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "run/data/tensors.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// The spaces mark a file as ingot's. NumPy refuses a fourth key, and other readers a comment or bytes after the data.
constexpr std::string_view own_dictionary_end = "),     }";

constexpr std::pair<std::string_view, DType> type_codes[] = {
    {"f2", DType::f16}, {"f4", DType::f32}, {"f8", DType::f64},   {"i1", DType::i8},     {"i2", DType::i16},
    {"i4", DType::i32}, {"i8", DType::i64}, {"u1", DType::u8},    {"u2", DType::u16},    {"u4", DType::u32},
    {"u8", DType::u64}, {"c8", DType::c64}, {"c16", DType::c128}, {"b1", DType::boolean}};

struct Header {
  DType dtype = DType::string;
  int64_t item_bytes = 0;
  /// The width of the numbers within an item, which is what byte order applies to.
  int64_t word_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Ints sizes;
};

[[noreturn]] void fail_damaged() { fail("its .npy header is damaged"); }

std::string_view take(std::string_view& rest, size_t size) {
  if (rest.size() < size) fail("it is cut short");
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

uint32_t little_endian(std::string_view bytes) {
  uint32_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

/// The text between `open` and `close` that follows a key of the header's dictionary.
std::string_view field(std::string_view dictionary, std::string_view key, char open, std::string_view close) {
  const size_t start = dictionary.find(open, dictionary.find(':', dictionary.find(key)));
  if (start == std::string_view::npos) fail_damaged();
  const std::string_view rest = dictionary.substr(start + 1);
  return rest.substr(0, rest.find_first_of(close));
}

Ints numbers_in(std::string_view list) {
  Ints numbers;
  for (size_t at = 0; (at = list.find_first_not_of(" ,L", at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(list.data() + at, list.data() + list.size(), numbers.emplace_back());
    if (error != std::errc() || numbers.back() < 0) fail_damaged();
    at = end - list.data();
  }
  return numbers;
}

Header parse_header(std::string_view dictionary) {
  Header header;
  header.sizes = numbers_in(field(dictionary, "'shape'", '(', ")"));
  header.fortran_order = field(dictionary, "'fortran_order'", ' ', ",}") == "True";
  const std::string_view description = field(dictionary, "'descr'", '\'', "'");
  if (description.size() < 2) fail_damaged();
  header.big_endian = description[0] == '>';
  const std::string_view code = description.substr(1);

  if (code[0] == 'U' || code[0] == 'S') {
    const Ints length = numbers_in(code.substr(1));
    if (length.size() != 1 || length[0] == 0 || length[0] > INT32_MAX) fail_damaged();
    header.word_bytes = code[0] == 'U' ? 4 : 1;
    header.item_bytes = length[0] * header.word_bytes;
    return header;
  }
  const auto* const known = std::ranges::find(type_codes, code, &std::pair<std::string_view, DType>::first);
  if (known == std::end(type_codes)) {
    fail("its elements are of type {}; save an array of numbers or strings", quoted_name(description));
  }
  header.dtype = known->second;
  header.item_bytes = byte_size(header.dtype);
  header.word_bytes = code[0] == 'c' ? header.item_bytes / 2 : header.item_bytes;
  return header;
}

void append_utf8(std::string& to, uint32_t code) {
  if (code < 0x80) return to.push_back(char(code));
  const int continuations = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  to.push_back(char((0xFF80 >> continuations) | (code >> (6 * continuations))));
  for (int i = continuations - 1; i >= 0; --i) to.push_back(char(0x80 | ((code >> (6 * i)) & 0x3F)));
}

std::u32string decode_utf8(std::string_view bytes) {
  std::u32string code_points;
  for (const unsigned char byte : bytes) {
    const int leading_ones = std::countl_one(byte);
    if (leading_ones == 1 && !code_points.empty()) {
      code_points.back() = code_points.back() << 6 | (byte & 0x3F);
    } else {
      code_points.push_back(byte & (0x7F >> leading_ones));
    }
  }
  return code_points;
}

/// An item of a string array, less its padding.
std::string to_utf8(std::string_view item, int64_t word_bytes) {
  if (word_bytes == 1) return std::string(item.substr(0, item.find('\0')));
  std::string result;
  while (!item.empty()) {
    if (const uint32_t code = little_endian(take(item, 4))) append_utf8(result, code);
  }
  return result;
}

std::string with_header(std::string_view code, const Ints& sizes, std::string_view data) {
  std::string shape;
  for (const int64_t size : sizes) shape += text("{},", size);
  std::string dictionary =
      text("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}", code, shape, own_dictionary_end);
  constexpr size_t alignment = 64;
  constexpr size_t other_bytes = magic.size() + 5;
  dictionary.append(alignment - (dictionary.size() + other_bytes) % alignment, ' ').push_back('\n');
  const std::string version_and_length = {1, 0, char(dictionary.size() % 256), char(dictionary.size() / 256)};
  return std::string(magic).append(version_and_length).append(dictionary).append(data);
}

std::string strings_to_npy(const Tensor& tensor) {
  size_t longest = 1;
  for (int64_t i = 0; i < tensor.count(); ++i) longest = std::max(longest, decode_utf8(tensor.string(i)).size());
  std::u32string items;
  for (int64_t i = 0; i < tensor.count(); ++i) items.append(decode_utf8(tensor.string(i))).resize((i + 1) * longest);
  const std::string_view data(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(char32_t));
  return with_header(text("U{}", longest), tensor.sizes(), data);
}

} // namespace

bool is_npy(std::string_view contents) { return contents.starts_with(magic); }

bool is_own_npy(std::string_view contents) {
  if (!is_npy(contents)) return false;
  contents.remove_prefix(std::min(contents.size(), magic.size() + 4)); // The version and the header's length.
  const std::string_view dictionary = contents.substr(0, contents.find('\n'));
  // Release 0.1.0 made no mark, but wrote two or more extents as (2,3,) where NumPy writes (2, 3).
  const size_t shape = dictionary.find("'shape': (");
  const std::string_view extents = shape == std::string_view::npos ? "" : field(dictionary, "'shape'", '(', ")");
  const bool is_of_first_release =
      extents.ends_with(',') && std::ranges::count(extents, ',') > 1 && std::ranges::count(extents, ' ') == 0;
  return is_of_first_release || dictionary.find(own_dictionary_end) != std::string_view::npos;
}

Tensor parse_npy(std::string_view contents) {
  const char major_version = take(contents, magic.size() + 2)[magic.size()];
  const uint32_t header_bytes = little_endian(take(contents, major_version == 1 ? 2 : 4));
  const Header header = parse_header(take(contents, header_bytes));

  int64_t data_bytes = header.item_bytes;
  for (const int64_t size : header.sizes) {
    if (__builtin_mul_overflow(data_bytes, size, &data_bytes)) fail_damaged();
  }
  std::string data(take(contents, data_bytes));
  if (header.big_endian) {
    for (auto word = data.begin(); word != data.end(); word += header.word_bytes) {
      std::reverse(word, word + header.word_bytes);
    }
  }

  Tensor tensor(header.dtype, header.sizes);
  if (header.dtype == DType::string) {
    std::string_view items = data;
    for (int64_t i = 0; i < tensor.count(); ++i) {
      tensor.set_string(i, to_utf8(take(items, header.item_bytes), header.word_bytes));
    }
  } else {
    std::ranges::copy(data, reinterpret_cast<char*>(tensor.bytes()));
  }
  if (!header.fortran_order) return tensor;
  Ints strides = dense_strides(Ints(header.sizes.rbegin(), header.sizes.rend()));
  std::ranges::reverse(strides);
  return tensor.strided_copy(header.sizes, strides);
}

std::string to_npy(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::string) return strings_to_npy(tensor);
  const auto* const known = std::ranges::find(type_codes, dtype, &std::pair<std::string_view, DType>::second);
  if (known != std::end(type_codes)) return with_header(known->first, tensor.sizes(), bytes_of(tensor));
  return to_npy(convert(tensor, is_float(dtype) ? DType::f32 : is_signed(dtype) ? DType::i8 : DType::u8));
}

} // namespace ingot::translator
