// libFuzzer: no bytes make the reader of weight files stray, and it accepts nothing but what was written.
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#include "ingot/api/weight_file.hpp"

namespace {

using ingot::detail::WeightFileHeader;

struct Weights {
  const void* data = nullptr;
  const char* error = nullptr;
};

/// From memory of exactly the file's size, so that the sanitizer sees a read past its end.
bool loads(const std::string& file, const WeightFileHeader& expected) {
  constexpr std::align_val_t alignment{ingot::weight_file_alignment};
  const auto release = [](void* memory) { operator delete(memory, alignment); };
  const std::unique_ptr<void, decltype(release)> memory(operator new(file.size(), alignment), release);
  std::memcpy(memory.get(), file.data(), file.size());
  Weights weights;
  const bool loaded = ingot::detail::load_weights(weights, memory.get(), file.size(), expected.fingerprint,
                                                  expected.weight_bytes) == ingot::Status::ok;
  if (loaded != (weights.data != nullptr) || loaded != (weights.error == nullptr)) std::abort();
  if (loaded && file.size() - sizeof expected < expected.weight_bytes) std::abort();
  return loaded;
}

void read_as_file(const std::string& file) {
  WeightFileHeader claimed;
  if (file.size() >= sizeof claimed) std::memcpy(&claimed, file.data(), sizeof claimed);
  loads(file, claimed);
}

/// A fuzzer cannot guess a checksum, so this makes a whole file of the bytes, and then harms it where they say.
void read_as_weights(const std::string& weights) {
  WeightFileHeader header;
  header.fingerprint = std::hash<std::string>()(weights);
  header.weight_bytes = weights.size();
  header.checksum = ingot::detail::Xxh64::of(weights.data(), weights.size());
  std::string file = std::string(reinterpret_cast<const char*>(&header), sizeof header) + weights;
  if (!loads(file, header) || !loads(file + "spare", header)) std::abort();

  const size_t bit = header.fingerprint % (8 * file.size());
  if (loads(file.substr(0, bit / 8), header)) std::abort();
  file[bit / 8] = char(file[bit / 8] ^ (1 << (bit % 8)));
  if (loads(file, header)) std::abort();
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  read_as_file(bytes);
  read_as_weights(bytes);
  return 0;
}
