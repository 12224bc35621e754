// Reading and writing whole files. Failures are Errors that name the file and the system's reason.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::translator {

std::string read_file(const std::filesystem::path& path);

/// From now on this process does not replace the file, under any of its names. `role` ends the sentence "it is ...".
/// Does nothing if there is no such file.
void protect(const std::filesystem::path& path, const std::string& role);
bool is_protected(const std::filesystem::path& path);
/// Fails for a protected file. write_files() asks this itself; ask before a file is removed or another program writes
/// it.
void require_unprotected(const std::filesystem::path& path);

struct FileToWrite {
  std::filesystem::path path;
  std::string_view contents;
  std::vector<std::string_view> tail{}; ///< Follows the contents.

  size_t size() const;
};

/// Writes every file in full before the first takes its place, so a failure leaves the earlier ones as they were. A
/// file that would not change keeps its timestamp. Missing folders are made.
void write_files(const std::vector<FileToWrite>& files);
void write_file(const std::filesystem::path& path, std::string_view contents);

/// A new folder that is removed with all it holds.
class TemporaryFolder {
public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

  /// From now on this process appends the path of each new folder, and a null, to `list`. Another process can then
  /// remove them if this one is killed.
  static void list_in(const std::filesystem::path& list);

private:
  std::filesystem::path path_;
};

} // namespace ingot::translator
