#include "weights/weight_file.hpp"

#include "ingot/api/weight_file.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

using ingot::detail::WeightFileHeader;

struct TensorsHeader {
  char magic[8] = {'I', 'N', 'G', 'O', 'T', 'S', 'R', 'C'};
  uint64_t bytes = 0;
  uint64_t checksum = 0;
};

uint64_t checksum_of(std::string_view bytes) { return ingot::detail::Xxh64::of(bytes.data(), bytes.size()); }

template <class Header> std::string_view bytes_of(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

template <class Header> bool starts_with_header(std::string_view bytes) {
  const Header header;
  return bytes.starts_with(std::string_view(header.magic, sizeof header.magic));
}

std::string_view take(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) fail("it is cut short; copy it again");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

template <class Header> Header take_header(std::string_view& rest) {
  Header header;
  take(rest, sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

std::string_view take_checked(std::string_view& rest, uint64_t count, uint64_t checksum) {
  const std::string_view taken = take(rest, count);
  if (checksum_of(taken) != checksum) fail("it is damaged; copy it again");
  return taken;
}

} // namespace

bool is_weight_file(std::string_view bytes) { return starts_with_header<WeightFileHeader>(bytes); }

WeightFile parse_weight_file(std::string_view bytes) {
  if (!is_weight_file(bytes)) fail("it is not a weight file; give the NAME.weights that --weights file wrote");
  const auto header = take_header<WeightFileHeader>(bytes);
  if (header.version == 0 || header.version > WeightFileHeader().version)
    fail("it has version {} of the format, which this release does not know; upgrade ingot", header.version);
  WeightFile file{header.version, header.fingerprint, take_checked(bytes, header.weight_bytes, header.checksum), {}};
  // Whatever else follows is the rest of a flash partition.
  if (file.version > 1 && starts_with_header<TensorsHeader>(bytes)) {
    const auto tensors = take_header<TensorsHeader>(bytes);
    file.model_tensors = take_checked(bytes, tensors.bytes, tensors.checksum);
  }
  return file;
}

std::string weight_file(uint64_t fingerprint, std::string packed) {
  const WeightFileHeader header{
      .fingerprint = fingerprint, .weight_bytes = packed.size(), .checksum = checksum_of(packed)};
  packed.insert(0, bytes_of(header));
  return packed;
}

void append_model_tensors(std::string& file, std::string_view model_tensors) {
  const TensorsHeader header{.bytes = model_tensors.size(), .checksum = checksum_of(model_tensors)};
  file.reserve(file.size() + sizeof header + model_tensors.size());
  file.append(bytes_of(header)).append(model_tensors);
}

} // namespace ingot::translator
