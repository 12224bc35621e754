// The two translators that a migration compares: today's, and that of the release which wrote a file.
#pragma once

#include "support/files.hpp"
#include "translate.hpp"
#include "weights/migration/packed_weights.hpp"
#include "weights/model_tensors.hpp"

namespace ingot::translator {

/// What either makes of a model under --weights file.
struct TranslatedWeights {
  std::string header;
  std::string file;
};

class NewTranslation {
public:
  NewTranslation(const Source& source, const Options& options);

  const TranslatedWeights& files() const { return files_; }
  uint64_t fingerprint() const { return fingerprint_; }

  PackedWeights unpack() const;
  /// The stripped file of these weights, after it has transformed their `filters`.
  std::string pack(PackedWeights weights) const;

private:
  /// The layers of Winograd's method, by the position of their member.
  std::map<size_t, const Node*> winograd_layers(const std::vector<Tensor>& members) const;

  Model model_;
  TranslatedWeights files_;
  uint64_t fingerprint_;
};

class OldTranslator {
public:
  /// `flags` are the options for the model, as the user typed them.
  OldTranslator(std::string program, std::vector<std::string> flags)
      : program_(std::move(program)), flags_(std::move(flags)) {}

  const std::string& program() const { return program_; }
  /// If it refuses the model, so does this, with its message.
  TranslatedWeights translate(const Source& source, const std::vector<ModelTensor>& tensors) const;

private:
  std::string program_;
  std::vector<std::string> flags_;
};

} // namespace ingot::translator
