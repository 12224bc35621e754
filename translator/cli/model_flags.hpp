// The flags that say how a model is translated, which every command takes.
#pragma once

#include <set>

#include "cli/command.hpp"
#include "frontend/onnx/import.hpp"
#include "translate.hpp"

namespace ingot::cli {

struct ModelFlags {
  Options options;
  /// As given: what a value means depends on its input's type.
  std::vector<std::string> constants;
  /// For load_source().
  std::string signature;
  /// Whether --optimize was given.
  bool has_goal = false;

  Flags flags();
  /// Also protects the files that a translation reads from being written over.
  Options options_for(const Source& source) const;
  /// The model, its external data, and the files that these flags name.
  std::set<std::filesystem::path> files_read(const Source& source) const;
};

/// Splits INPUT=VALUE after the name of one of these inputs, or else at the last '='.
std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::vector<Declaration>& inputs = {});

/// Translates with progress shown, and prints the notes and warnings.
Translation translate_aloud(const Source& source, const Options& options);

} // namespace ingot::cli
