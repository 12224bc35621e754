#include "emit/coff_library.hpp"

#include "support/error.hpp"

namespace ingot::translator {
namespace {

std::string little_endian(size_t number, int width) {
  std::string bytes;
  for (int i = 0; i < width; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::string big_endian(size_t number) {
  const std::string bytes = little_endian(number, 4);
  return {bytes.rbegin(), bytes.rend()};
}

std::string member_header(std::string_view name, size_t size) {
  return text("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", name, 0, 0, 0, 644, size);
}

std::string object_header(const std::string& symbol, size_t bytes) {
  const auto short_of = [](size_t number) { return little_endian(number, 2); };
  const auto long_of = [](size_t number) { return little_endian(number, 4); };
  constexpr size_t file_bytes = 20, section_bytes = 40, symbol_bytes = 18;
  constexpr size_t initialized = 0x40, aligned_to_64 = 0x00700000, readable = 0x40000000, external = 2;

  const std::string names = long_of(6 + symbol.size() / 2 * 2) + symbol + std::string(2 - symbol.size() % 2, 0);
  const size_t start = file_bytes + section_bytes + symbol_bytes + names.size();
  // No machine, one section, no time, where the one symbol lies, and neither an optional header nor flags.
  const std::string file =
      short_of(0) + short_of(1) + long_of(0) + long_of(file_bytes + section_bytes) + long_of(1) + long_of(0);
  const std::string section = ".rdata" + std::string(10, 0) + long_of(bytes) + long_of(start) + std::string(12, 0) +
                              long_of(initialized | aligned_to_64 | readable);
  // Its name is the first of `names`, and it lies at the start of the first section.
  const std::string entry = long_of(0) + long_of(4) + long_of(0) + short_of(1) + short_of(0) + short_of(external);
  return file + section + entry + names;
}

} // namespace

std::string coff_library_header(const std::string& symbol, size_t bytes, size_t padding) {
  const std::string magic = "!<arch>\n";
  std::string names = symbol + '\0';
  names.resize(names.size() + names.size() % 2);
  const std::string index_header = member_header("/", 8 + names.size());
  const size_t object_start = magic.size() + index_header.size() + 8 + names.size();
  const std::string object = object_header(symbol, bytes);
  return magic + index_header + big_endian(1) + big_endian(object_start) + names +
         member_header("weights.obj/", object.size() + bytes + padding) + object;
}

} // namespace ingot::translator
