#include "weights/migration/migration.hpp"

#include <algorithm>

#include "weights/migration/old_winograd.hpp"
#include "weights/migration/probes.hpp"
#include "weights/migration/repacking.hpp"
#include "weights/weight_file.hpp"

namespace ingot::translator {
namespace {

/// Why the `old` tensors cannot take the place of the model's `own`, if they cannot.
std::optional<std::string> mismatch(const ModelTensors& old, const ModelTensors& own) {
  if (old.architecture != own.architecture || old.tensors.size() != own.tensors.size())
    return "it comes from a model with other operators or attributes";
  for (size_t i = 0; i < own.tensors.size(); ++i) {
    const Type type = old.tensors[i].values.type();
    if (type != own.tensors[i].values.type()) {
      return text("its tensor {} is {}, but the model's is {}", quoted_name(old.tensors[i].name), to_string(type),
                  to_string(own.tensors[i].values.type()));
    }
  }
  return std::nullopt;
}

/// For a file that today's code loads already.
Migration unchanged(const WeightFile& stored) {
  return {weight_file(stored.fingerprint, std::string(stored.packed)), stored.model_tensors};
}

/// Translates the model again, with the file's tensors in place of its own.
Migration from_model_tensors(const WeightFile& stored, const Source& source, const Options& options,
                             uint64_t fingerprint) {
  const ModelTensors old = parse_model_tensors(stored.model_tensors);
  if (const std::optional<std::string> reason = mismatch(old, model_tensors(source))) {
    // Graphs that differ, say by an Identity node, may still give the same code.
    if (stored.fingerprint == fingerprint) return unchanged(stored);
    fail("{}; give the model that it was made for", *reason);
  }
  const NewTranslation retrained(with_tensors(source, old.tensors), options);
  if (retrained.fingerprint() != fingerprint) {
    fail("it differs from the model in values that are part of the code, such as the scales of quantised tensors, "
         "thresholds or labels; give the model that its program was built from");
  }
  return {retrained.files().file, stored.model_tensors};
}

/// Has both translators pack the same random weights, and so learns how to rearrange the file's packed part.
class Prober {
public:
  Prober(const WeightFile& stored, const Source& source, const Options& options, uint64_t fingerprint,
         const OldTranslator& old_translator)
      : stored_(stored), source_(source), options_(options), fingerprint_(fingerprint), old_(old_translator),
        tensors_(model_tensors(source).tensors), old_header_(checked_old_header()) {}

  Migration run() {
    struct Round {
      int64_t least_count;
      size_t probes;
    };
    // Each round takes longer. Members that are packed as before need the first; single elements need more probes the
    // fewer bits they have, and small tensors that are equal in the model must be probed too.
    constexpr Round rounds[] = {{16, 3}, {16, 5}, {2, 9}, {1, 17}};
    const PackedWeights stored = unpack_old_weights(old_header_, stored_.packed);
    std::string obstacle;
    for (const Round& round : rounds) {
      if (!collect_probes(round.least_count, round.probes)) break;
      try {
        PackedWeights weights = repack(stored, old_probes_, new_probes_);
        const size_t recovered = count_recovered(stored, weights);
        return {first_probe_->pack(std::move(weights)), {}, recovered};
      } catch (const Unresolved& doubt) {
        const WeightsStruct layout(doubt.is_old ? old_header_ : first_probe_->files().header);
        obstacle =
            text(": {} member {} {}", doubt.is_old ? "the old" : "today's", layout.name(doubt.member), doubt.what());
      }
    }
    fail("its weights cannot be matched with today's{}; translate the retrained model again", obstacle);
  }

private:
  struct Probe {
    NewTranslation now;
    TranslatedWeights before;
  };

  std::string checked_old_header() const {
    TranslatedWeights files = old_.translate(source_, tensors_);
    const WeightFile file = parse_weight_file(files.file);
    if (file.version != stored_.version) {
      fail("it has version {} of the format, but {} writes version {}; give the release that wrote it", stored_.version,
           old_.program(), file.version);
    }
    if (file.fingerprint != stored_.fingerprint) {
      fail("the code that {} generates for this model does not load it; give the release, the model and the options "
           "that its program was built from",
           old_.program());
    }
    return std::move(files.header);
  }

  /// Nothing if these random values change the code that either translator generates.
  std::optional<Probe> probe(const std::vector<size_t>& chosen, uint64_t seed) const {
    const std::vector<ModelTensor> tensors = probe_tensors(tensors_, chosen, seed);
    try {
      NewTranslation now(with_tensors(source_, tensors), options_);
      if (now.fingerprint() != fingerprint_) return std::nullopt;
      TranslatedWeights before = old_.translate(source_, tensors);
      if (parse_weight_file(before.file).fingerprint != stored_.fingerprint) return std::nullopt;
      return Probe{std::move(now), std::move(before)};
    } catch (const Error&) {
      return std::nullopt; // They made the model invalid.
    }
  }

  bool collect_probes(int64_t least_count, size_t count) {
    if (least_count != least_count_) {
      least_count_ = least_count;
      chosen_ = choose_probed(tensors_, least_count, [&](const auto& some) { return probe(some, 0).has_value(); });
      old_probes_.clear();
      new_probes_.clear();
    }
    for (size_t tries = 0; old_probes_.size() < count && tries < 4 * count; ++tries) {
      std::optional<Probe> next = probe(chosen_, ++seed_);
      if (!next) continue;
      old_probes_.push_back(unpack_old_weights(old_header_, parse_weight_file(next->before.file).packed));
      new_probes_.push_back(next->now.unpack());
      if (new_probes_.size() == 1) first_probe_ = std::make_unique<NewTranslation>(std::move(next->now));
    }
    return old_probes_.size() == count;
  }

  static size_t count_recovered(const PackedWeights& stored, const PackedWeights& weights) {
    return std::ranges::count_if(stored.filters, [&](const auto& entry) {
      return std::ranges::count(weights.members, stored.members[entry.first]) == 0;
    });
  }

  const WeightFile& stored_;
  const Source& source_;
  const Options& options_;
  uint64_t fingerprint_;
  const OldTranslator& old_;
  std::vector<ModelTensor> tensors_;
  std::string old_header_;

  int64_t least_count_ = 0;
  std::vector<size_t> chosen_;
  uint64_t seed_ = 0;
  std::vector<PackedWeights> old_probes_;
  std::vector<PackedWeights> new_probes_;
  std::unique_ptr<NewTranslation> first_probe_;
};

} // namespace

Migration migrate(std::string_view old_file, uint64_t fingerprint, const Source& source, const Options& options,
                  const std::optional<OldTranslator>& old_translator) {
  const WeightFile stored = parse_weight_file(old_file);
  if (!stored.model_tensors.empty()) return from_model_tensors(stored, source, options, fingerprint);
  if (stored.version > 1 && stored.fingerprint == fingerprint) return unchanged(stored);
  if (!old_translator) {
    fail("it holds only packed weights; add --old-ingot with the path of the `ingot` program of {}",
         stored.version == 1 ? "release 0.1.0" : "the release that wrote it");
  }
  return Prober(stored, source, options, fingerprint, *old_translator).run();
}

} // namespace ingot::translator
