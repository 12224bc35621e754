#include "weights/migration/repacking.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "weights/migration/element_index.hpp"

namespace ingot::translator {
namespace {

using Probes = std::span<const PackedWeights>;

std::vector<const Tensor*> plain_series(Probes probes, size_t member) {
  std::vector<const Tensor*> series;
  for (const PackedWeights& probe : probes) series.push_back(&probe.plain(member));
  return series;
}

bool is_unmoved(Probes probes, size_t member) {
  return std::ranges::all_of(probes,
                             [&](const auto& probe) { return probe.members[member] == probes[0].members[member]; });
}

bool is_negative_zero(float value) { return value == 0 && std::signbit(value); }

class Repacker {
public:
  Repacker(const PackedWeights& stored, Probes old_probes, Probes new_probes)
      : stored_(stored), old_(old_probes), new_(new_probes), takers_(stored.members.size()) {
    for (size_t member = 0; member < stored.members.size(); ++member)
      by_hash_.emplace(old_[0].members[member].hash(), member);
  }

  PackedWeights run() {
    PackedWeights result{new_[0].members};
    std::vector<size_t> rearranged;
    for (size_t member = 0; member < result.members.size(); ++member) {
      if (const Tensor* whole = take_whole(member)) {
        result.members[member] = *whole;
      } else {
        rearranged.push_back(member);
      }
    }
    for (size_t member = 0; member < stored_.members.size(); ++member) {
      if (takers_[member] == 0 || !rearranged.empty()) note_untraced_changes(member);
    }
    for (const size_t member : rearranged)
      (new_[0].filters.contains(member) ? result.filters[member] : result.members[member]) = gather(member);
    return result;
  }

private:
  /// The stored member that equals this one of today's in every probe, if there is one.
  const Tensor* take_whole(size_t member) {
    std::vector<size_t> equals;
    for (auto [entry, end] = by_hash_.equal_range(new_[0].members[member].hash()); entry != end; ++entry) {
      const auto agree = [&, other = entry->second](const PackedWeights& before, const PackedWeights& now) {
        return before.members[other] == now.members[member];
      };
      if (std::ranges::equal(old_, new_, agree)) equals.push_back(entry->second);
    }
    if (equals.empty()) return nullptr;
    const Tensor& whole = stored_.members[equals[0]];
    for (const size_t other : equals) {
      if (stored_.members[other] != whole) throw Unresolved(false, member, "could come from several old ones");
      ++takers_[other];
    }
    // Values that no probe moves may be equal by chance, and equal values may have changed places.
    const Tensor& probed = new_[0].members[member];
    const bool is_doubtful = takers_[equals[0]] > equals.size() || (probed.count() > 1 && probed.is_uniform());
    if (is_doubtful && whole != probed && is_unmoved(new_, member))
      throw Unresolved(false, member, "may only happen to equal an old one");
    return &whole;
  }

  /// Looks for elements of an old member that no probe moves, and that yet have another value in the stored file.
  void note_untraced_changes(size_t member) {
    const Tensor& stored = stored_.members[member];
    for (int64_t i = 0; i < stored.count(); ++i) {
      const int64_t key = element_key(old_[0].members[member], i);
      const auto keeps = [&](const PackedWeights& probe) { return element_key(probe.members[member], i) == key; };
      if (element_key(stored, i) == key || !std::ranges::all_of(old_, keeps)) continue;
      if (takers_[member] == 0) throw Unresolved(true, member, "has values that have no place in today's file");
      changed_keys_.insert(key);
    }
  }

  /// Puts a member together from single elements.
  Tensor gather(size_t member) {
    const std::vector<const Tensor*> series = plain_series(new_, member);
    const DType dtype = series[0]->dtype();
    const ElementIndex& index = indices_.try_emplace(dtype, old_.first(old_.size() - 1), dtype).first->second;
    Tensor result(dtype, series[0]->sizes());
    std::vector<int64_t> keys(series.size());
    std::vector<int64_t> negative_zeros;
    bool marks_absent_taps = false;
    for (int64_t i = 0; i < result.count(); ++i) {
      std::ranges::transform(series, keys.begin(), [i](const Tensor* probe) { return element_key(*probe, i); });
      if (std::ranges::count(keys, keys[0]) == std::ssize(keys)) {
        if (changed_keys_.contains(keys[0])) throw Unresolved(false, member, "has values that cannot be traced");
        result.copy_elements(i, *series[0], i);
        marks_absent_taps |= dtype == DType::f32 && is_negative_zero(result.elements<float>()[i]);
        continue;
      }
      const std::optional<ElementPlace> place = index.find(std::span(keys).first(keys.size() - 1));
      if (!place || !is_confirmed(*place, keys.back()))
        throw Unresolved(false, member, "has values that the old file does not hold");
      const Tensor& source = stored_.plain(place->member);
      if (source.dtype() == dtype) {
        result.copy_elements(i, source, place->index);
      } else {
        result.set_integer(i, source.integer(place->index));
      }
      if (dtype == DType::f32 && is_negative_zero(result.elements<float>()[i])) negative_zeros.push_back(i);
    }
    // Where -0 stands for a tap that the model's filter does not have, a weight of that value is stored as +0.
    if (marks_absent_taps) {
      for (const int64_t i : negative_zeros) result.elements<float>()[i] = 0;
    }
    return result;
  }

  bool is_confirmed(ElementPlace place, int64_t key) const {
    const Tensor& probe = old_.back().plain(place.member);
    const int64_t found = element_key(probe, place.index);
    return probe.dtype() == DType::f32 ? std::abs(found - key) <= recovery_tolerance : found == key;
  }

  const PackedWeights& stored_;
  Probes old_;
  Probes new_;
  std::unordered_multimap<size_t, size_t> by_hash_;
  /// For each old member, how many of today's match it as a whole.
  std::vector<size_t> takers_;
  /// What the probes have in the elements that note_untraced_changes() found.
  std::unordered_set<int64_t> changed_keys_;
  std::map<DType, ElementIndex> indices_;
};

} // namespace

PackedWeights repack(const PackedWeights& stored, Probes old_probes, Probes new_probes) {
  return Repacker(stored, old_probes, new_probes).run();
}

} // namespace ingot::translator
