#include "weights/migration/element_index.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ingot::translator {
namespace {

uint64_t order_of(int64_t cell, int64_t key) { return static_cast<uint64_t>(cell) << 32 | static_cast<uint32_t>(key); }

uint64_t distance(int64_t a, int64_t b) {
  return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
}

} // namespace

int64_t element_key(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::f32) return std::bit_cast<uint32_t>(tensor.elements<float>()[index]);
  if (is_integer(tensor.dtype())) return tensor.integer(index);
  const int64_t size = byte_size(tensor.dtype());
  int64_t bits = 0;
  std::memcpy(&bits, tensor.bytes() + index * size, std::min<size_t>(size, sizeof bits));
  return bits;
}

ElementIndex::ElementIndex(std::span<const PackedWeights> probes, DType dtype)
    : tolerance_(dtype == DType::f32 ? recovery_tolerance : 0), tensors_(probes[0].members.size()) {
  for (uint32_t member = 0; member < tensors_.size(); ++member) {
    std::vector<const Tensor*>& series = tensors_[member];
    for (const PackedWeights& probe : probes) series.push_back(&probe.plain(member));
    if (series[0]->dtype() != dtype && !(is_integer(dtype) && is_integer(series[0]->dtype()))) continue;
    for (int64_t i = 0; i < series[0]->count(); ++i) {
      const int64_t first = element_key(*series[0], i);
      const auto differs = [&](const Tensor* other) { return element_key(*other, i) != first; };
      if (std::ranges::any_of(series, differs))
        entries_.push_back({order_of(cell_of(first), element_key(*series[1], i)), {member, static_cast<uint32_t>(i)}});
    }
  }
  std::ranges::sort(entries_, {}, &Entry::order);
}

std::optional<ElementPlace> ElementIndex::find(std::span<const int64_t> keys) const {
  std::optional<ElementPlace> nearest;
  uint64_t least = tolerance_ + 1;
  const int64_t lowest = tolerance_ > 0 ? std::max<int64_t>(keys[1] - tolerance_, 0) : keys[1];
  for (int64_t cell = cell_of(keys[0] - tolerance_); cell <= cell_of(keys[0] + tolerance_); ++cell) {
    const uint64_t last = order_of(cell, keys[1] + tolerance_);
    for (auto entry = std::ranges::lower_bound(entries_, order_of(cell, lowest), {}, &Entry::order);
         entry != entries_.end() && entry->order <= last && least > 0; ++entry) {
      const auto [member, index] = entry->place;
      uint64_t farthest = 0;
      for (size_t probe = 0; probe < keys.size() && farthest < least; ++probe)
        farthest = std::max(farthest, distance(element_key(*tensors_[member][probe], index), keys[probe]));
      if (farthest >= least) continue;
      least = farthest;
      nearest = entry->place;
    }
  }
  return nearest;
}

} // namespace ingot::translator
