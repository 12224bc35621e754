// From a rewritten model to the files that users build.
#pragma once

#include "emit/report.hpp"
#include "ir/model.hpp"
#include "options.hpp"
#include "support/files.hpp"

namespace ingot::translator {

struct GeneratedFile {
  std::string name;
  std::string contents;
  /// Bytes that follow `contents`. Large weights stay where they are until they are written.
  std::vector<Tensor> tail{};

  FileToWrite at(const std::filesystem::path& path) const;
};

/// One parameter of the C function NAME_run.
struct CParameter {
  /// A size is an int64_t, and all others are pointers. `weights`, `state` and `shapes` point to structs.
  enum class Kind : uint8_t { workspace, weights, state, size, input, output, shapes };

  /// In `state`, the elements of a carried output. In `shapes`, the extents of an output, each an int64_t.
  struct Member {
    size_t output;
    int64_t offset;
    int64_t bytes;
  };

  Kind kind;
  size_t index = 0;  ///< In the model's sizes, inputs or outputs.
  int64_t bytes = 0; ///< At the largest sizes.
  std::vector<Member> members{};
  /// In `state`, from the position of each size that it keeps to that size's offset.
  std::map<size_t, int64_t> size_offsets{};
  std::string initial{}; ///< The bytes of `state` after NAME_reset, but fit for any sizes.
  /// Of an input or output that has room in the workspace.
  std::optional<int64_t> workspace_offset{};
};

/// The lines of a program that calls the C ABI.
struct CUsage {
  std::vector<std::string> declarations;
  std::vector<std::string> once;
  std::vector<std::string> each_run;

  std::vector<std::string> lines() const;
};

struct Generated {
  std::vector<GeneratedFile> files;
  Report report;
  std::vector<CParameter> parameters{};
  /// A call of the C++ API, to show to the user.
  std::vector<std::string> usage{};
  CUsage c_usage{};
  /// Of each function of the C ABI, by its plain name.
  std::map<std::string, std::string> c_symbols{};
};

/// Firmware has no room for the names, and its inputs may lie where they would go.
inline bool names_failed_layers(const Options& options) { return options.goal != Goal::size; }

Generated emit(const Model& model, const Options& options);

} // namespace ingot::translator
