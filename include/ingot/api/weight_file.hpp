// Checks the file that `--weights file` writes. docs/weights.md gives its format.
#pragma once

#include "ingot/api/xxh64.hpp"
#include "ingot/core/status.hpp"

namespace ingot {

inline constexpr size_t weight_file_alignment = 64;

inline namespace INGOT_ABI {
namespace detail {

/// The start of the file. The weights follow.
struct WeightFileHeader {
  char magic[8] = {'I', 'N', 'G', 'O', 'T', 'W', 'T', 'S'};
  uint64_t version = 2;
  uint64_t fingerprint = 0;
  uint64_t weight_bytes = 0;
  uint64_t checksum = 0;
  uint64_t reserved[3] = {};
};
static_assert(sizeof(WeightFileHeader) == weight_file_alignment);

/// What is wrong with the file, or null. Bytes after the weights are ignored: they are the model's own tensors, or
/// the rest of a flash partition.
inline const char* weight_file_fault(const void* file, size_t bytes, uint64_t fingerprint, uint64_t weight_bytes) {
  const WeightFileHeader expected;
  WeightFileHeader header;
  if (file == nullptr || bytes < sizeof header) return "the weight file is empty or cut short";
  memcpy(&header, file, sizeof header);
  if (memcmp(header.magic, expected.magic, sizeof header.magic) != 0) return "this is not a weight file";
  if (header.version == 1) return "the weight file is from an earlier release; convert it with `ingot migrate`";
  if (header.version != expected.version) return "the weight file has a format that this release does not know";
  if (header.fingerprint != fingerprint) {
    return "the weight file belongs to other generated code; after an upgrade, convert it with `ingot migrate`";
  }
  if (header.weight_bytes != weight_bytes || (header.reserved[0] | header.reserved[1] | header.reserved[2]) != 0) {
    return "the weight file is damaged";
  }
  if (bytes - sizeof header < weight_bytes) return "the weight file is cut short";
  if (reinterpret_cast<uintptr_t>(file) % weight_file_alignment != 0) {
    return "the weight file's memory is not aligned to 64 bytes";
  }
  const uint64_t checksum = Xxh64::of(static_cast<const char*>(file) + sizeof header, size_t(weight_bytes));
  return checksum == header.checksum ? nullptr : "the weight file is damaged";
}

/// Takes C's struct too, which has the same members as a generated Weights.
template <class AnyWeights>
Status load_weights(AnyWeights& weights, const void* file, size_t bytes, uint64_t fingerprint, uint64_t weight_bytes) {
  weights.error = weight_file_fault(file, bytes, fingerprint, weight_bytes);
  if (weights.error != nullptr) return Status::bad_weights;
  weights.data = static_cast<const char*>(file) + sizeof(WeightFileHeader);
  return Status::ok;
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
