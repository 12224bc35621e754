// The flags that say how a model is translated, which every command takes.
#pragma once

#include "cli/command.hpp"
#include "import/import.hpp"

namespace ingot::cli {

struct ModelFlags {
  Options options;
  /// As given: what a value means depends on its input's type.
  std::vector<std::string> constants;

  Flags flags();
  Options options_for(const Source& source) const;
};

/// Splits INPUT=VALUE after the name of one of these inputs, or else at the last '='.
std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::vector<Declaration>& inputs = {});

/// Prints the model's notes and warnings.
void print_remarks(const Model& model);

} // namespace ingot::cli
