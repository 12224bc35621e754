#include "run/data/npz.hpp"

#include <cstring>

#include "run/data/npy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

std::string_view zip_bytes(std::string_view record, uint64_t offset, uint64_t count) {
  if (offset > record.size() || count > record.size() - offset) fail("its archive is damaged or cut short");
  return record.substr(offset, count);
}

std::string_view zip_rest(std::string_view record, uint64_t offset) {
  return zip_bytes(record, offset, record.size() - offset);
}

uint64_t zip_number(std::string_view record, uint64_t offset, uint64_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, zip_bytes(record, offset, bytes).data(), bytes);
  return value;
}

/// A gzip file is the same stream as an archive's member, between a header and the member's checksum and size.
std::string inflate_member(std::string_view stream, std::string_view checksum, std::string_view size) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "member.gz";
  write_file(file, std::string("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10).append(stream).append(checksum).append(size));
  ProcessResult result = run_process({"gzip", "-dc", file});
  if (!result.failure.empty()) fail("its compressed data is damaged");
  return std::move(result.output);
}

} // namespace

NamedTensors parse_npz(std::string_view contents) {
  constexpr uint64_t stored = 0;
  constexpr uint64_t deflated = 8;
  constexpr uint64_t is_in_zip64_field = UINT32_MAX;
  const size_t end = contents.rfind("PK\x05\x06");
  if (end == std::string_view::npos) fail("it is not a .npz archive, or is cut short");
  const auto located = [&](std::string_view record, uint64_t offset) {
    const uint64_t value = zip_number(record, offset, 4);
    if (value == is_in_zip64_field) fail("it is too large for an archive; save each array with numpy.save");
    return value;
  };

  NamedTensors arrays;
  for (std::string_view entry = zip_rest(contents, located(contents, end + 16)); entry.starts_with("PK\x01\x02");) {
    std::string_view name = zip_bytes(entry, 46, zip_number(entry, 28, 2));
    const uint64_t entry_bytes = 46 + name.size() + zip_number(entry, 30, 2) + zip_number(entry, 32, 2);
    const std::string_view local = zip_rest(contents, located(entry, 42));
    std::string_view member =
        zip_bytes(local, 30 + zip_number(local, 26, 2) + zip_number(local, 28, 2), located(entry, 20));
    std::string inflated;
    if (const uint64_t method = zip_number(entry, 10, 2); method == deflated) {
      member = inflated = inflate_member(member, zip_bytes(entry, 16, 4), zip_bytes(entry, 24, 4));
    } else if (method != stored) {
      fail("it is compressed in a way that NumPy does not use; save it with numpy.savez");
    }
    if (!is_npy(member)) fail("its member {} is not an array", quoted_name(name));
    if (name.ends_with(".npy")) name.remove_suffix(4);
    arrays.emplace(name, parse_npy(member));
    entry = zip_rest(entry, entry_bytes);
  }
  return arrays;
}

} // namespace ingot::translator
