// From a stored weight file to the one that today's code for a model loads.
#pragma once

#include "weights/migration/translators.hpp"

namespace ingot::translator {

struct Migration {
  /// A stripped weight file.
  std::string file;
  /// Its second part, if the old file has one.
  std::string_view model_tensors{};
  /// How many layers' filters are right only to within rounding.
  size_t recovered_filters = 0;
};

/// `options` must ask for a weight file, and `fingerprint` is what they give for `source`. Only a file that lacks the
/// model's tensors needs the translator that wrote it.
/// The Error for a file that cannot be migrated says what "it" is.
Migration migrate(std::string_view old_file, uint64_t fingerprint, const Source& source, const Options& options,
                  const std::optional<OldTranslator>& old_translator);

} // namespace ingot::translator
