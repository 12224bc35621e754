#include "support/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "support/error.hpp"
#include "support/system.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, Closer>;

/// Calls `consume` on each piece of the file until it returns false. Weights can be too large to hold twice.
template <class Consume> void read_pieces(const fs::path& path, Consume consume) {
  const OpenFile file(std::fopen(path.string().c_str(), "rb"));
  if (!file) fail("cannot read {}: {}", path.string(), std::strerror(errno));
  std::vector<char> piece(size_t{1} << 16);
  while (const size_t size = std::fread(piece.data(), 1, piece.size(), file.get())) {
    if (!consume(std::string_view(piece.data(), size))) return;
  }
  if (std::ferror(file.get())) fail("cannot read {}: {}", path.string(), std::strerror(errno));
}

std::map<FileIdentity, std::string>& protected_roles() {
  static std::map<FileIdentity, std::string> roles;
  return roles;
}

/// The file that a write to `path` reaches, once missing folders are made.
fs::path destination_of(const fs::path& path) { return fs::weakly_canonical(fs::weakly_canonical(fs::absolute(path))); }

/// Null for a file that is not protected.
const std::string* role_of(const fs::path& path) {
  const auto identity = identify(destination_of(path));
  return identity && protected_roles().contains(*identity) ? &protected_roles().at(*identity) : nullptr;
}

std::vector<std::string_view> pieces_of(const FileToWrite& file) {
  std::vector<std::string_view> pieces{file.contents};
  pieces.insert(pieces.end(), file.tail.begin(), file.tail.end());
  return pieces;
}

bool is_unchanged(const FileToWrite& file) {
  std::error_code missing;
  if (fs::file_size(file.path, missing) != file.size()) return false;
  std::vector<std::string_view> pieces = pieces_of(file);
  auto next = pieces.begin();
  bool is_equal = true;
  read_pieces(file.path, [&](std::string_view stored) {
    while (is_equal && !stored.empty() && next != pieces.end()) {
      const size_t size = std::min(stored.size(), next->size());
      is_equal = stored.starts_with(next->substr(0, size));
      stored.remove_prefix(size);
      next->remove_prefix(size);
      if (next->empty()) ++next;
    }
    return is_equal;
  });
  return is_equal;
}

void write_to(const fs::path& destination, const FileToWrite& file) {
  const OpenFile stream(std::fopen(destination.string().c_str(), "wb"));
  const auto write = [&](std::string_view piece) {
    return std::fwrite(piece.data(), 1, piece.size(), stream.get()) == piece.size();
  };
  if (!stream || !std::ranges::all_of(pieces_of(file), write) || std::fflush(stream.get()) != 0)
    fail("cannot write {}: {}", file.path.string(), std::strerror(errno));
}

/// A file's new contents, on the same file system and waiting to take its place.
class Draft {
public:
  explicit Draft(const FileToWrite& file)
      : destination_(destination_of(file.path)), folder_(destination_.parent_path()) {
    write_to(folder_.path() / "draft", file);
  }

  void publish() const { fs::rename(folder_.path() / "draft", destination_); }

private:
  fs::path destination_;
  TemporaryFolder folder_;
};

fs::path& folder_list() {
  static fs::path list;
  return list;
}

} // namespace

std::string read_file(const fs::path& path) {
  std::string contents;
  read_pieces(path, [&](std::string_view piece) {
    contents += piece;
    return true;
  });
  return contents;
}

void protect(const fs::path& path, const std::string& role) {
  if (const auto identity = identify(path)) protected_roles().emplace(*identity, role);
}

bool is_protected(const fs::path& path) { return role_of(path) != nullptr; }

void require_unprotected(const fs::path& path) {
  if (const std::string* role = role_of(path))
    fail("will not replace {}: it is {}; write to another place", path.string(), *role);
}

size_t FileToWrite::size() const {
  size_t bytes = contents.size();
  for (const std::string_view piece : tail) bytes += piece.size();
  return bytes;
}

void write_files(const std::vector<FileToWrite>& files) {
  std::vector<const FileToWrite*> changed;
  for (const FileToWrite& file : files) {
    if (fs::is_directory(file.path)) fail("cannot write {}: it is a folder", file.path.string());
    if (fs::is_other(file.path)) {
      write_to(file.path, file); // A pipe or a device cannot be replaced.
    } else if (!is_unchanged(file)) {
      require_unprotected(file.path);
      changed.push_back(&file);
    }
  }
  // An interrupt would leave drafts behind, or old and new files mixed.
  const auto deferred = defer_interrupts();
  std::list<Draft> drafts;
  for (const FileToWrite* file : changed) drafts.emplace_back(*file);
  for (const Draft& draft : drafts) draft.publish();
}

void write_file(const fs::path& path, std::string_view contents) { write_files({{path, contents}}); }

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) fail("cannot make the folder {}: {}", parent.string(), error.message());
  const auto deferred = defer_interrupts();
  path_ = make_private_folder(parent, ".ingot-");
  if (folder_list().empty()) return;
  if (const OpenFile list{std::fopen(folder_list().string().c_str(), "ab")})
    std::fwrite(path_.string().c_str(), 1, path_.string().size() + 1, list.get());
}

void TemporaryFolder::list_in(const fs::path& list) { folder_list() = list; }

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace ingot::translator
