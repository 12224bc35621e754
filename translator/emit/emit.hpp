// From a rewritten model to the files that users build.
#pragma once

#include "emit/report.hpp"
#include "ir/model.hpp"
#include "options.hpp"

namespace ingot::translator {

struct GeneratedFile {
  std::string name;
  std::string contents;
};

struct Generated {
  std::vector<GeneratedFile> files;
  Report report;
};

Generated emit(const Model& model, const Options& options);

} // namespace ingot::translator
