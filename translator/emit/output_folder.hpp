// Puts a translation on the disk. It replaces and removes the model's earlier files, of any release, and no others.
#pragma once

#include <set>

#include "emit/emit.hpp"
#include "support/files.hpp"

namespace ingot::translator {

/// Whether the file at `path` was generated for the model `name`, and is still called as it was then.
bool is_generated_for(const std::filesystem::path& path, const std::string& name);

/// Whether writing to `path` would destroy data. It would not for an empty file, a pipe or a device.
bool holds_data(const std::filesystem::path& path);

/// Nothing changes before write(), and the files' contents must last until then.
class OutputFolder {
public:
  /// Fails if one of the files would replace the user's.
  OutputFolder(std::filesystem::path folder, std::string model, const std::vector<GeneratedFile>& generated);

  /// Another file to write with them. Unless `may_replace`, it fails with `cure` if the path holds data.
  void add(const FileToWrite& file, bool may_replace, const std::string& cure);
  const std::vector<FileToWrite>& files() const { return files_; }

  /// Then removes the model's files that were not written again, and gives their paths.
  std::vector<std::filesystem::path> write() const;

private:
  std::vector<std::filesystem::path> stale_files() const;

  std::filesystem::path folder_;
  std::string model_;
  std::vector<FileToWrite> files_;
  std::set<std::filesystem::path> destinations_;
};

} // namespace ingot::translator
