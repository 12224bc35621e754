// Makes generated code independent of any installation.
#pragma once

#include <filesystem>

#include "cli/command.hpp"
#include "emit/emit.hpp"

namespace ingot::cli {

struct Bundling {
  /// Without the vector code of x86 and AArch64, those processors run the plain C++.
  bool has_host_vectors;
  /// Generated code does not include the pool, but its callers may.
  bool has_thread_pool;
};

/// Copies of the headers that these files include, directly or not, and their licences. They find each other by
/// relative paths, so a compiler needs no flag for them.
std::vector<GeneratedFile> standalone_files(const std::vector<GeneratedFile>& generated, Bundling bundling);

/// Whether `folder` holds one of those under this name, from any release.
bool is_standalone_copy(const std::filesystem::path& folder, const std::filesystem::path& name);

/// The copies that an earlier translation of `model` left in `folder`, less those that are `wanted`. None if the folder
/// holds other models, which may need them.
std::vector<std::filesystem::path> stale_copies(const std::filesystem::path& folder, const std::string& model,
                                                const std::vector<GeneratedFile>& wanted);
/// Also removes the folders that this leaves empty.
void remove_copies(const std::vector<std::filesystem::path>& copies);

} // namespace ingot::cli
