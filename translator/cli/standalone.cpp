#include "cli/standalone.hpp"

#include <map>

#include "emit/api/names.hpp"
#include "emit/literals.hpp"
#include "run/installation.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;
namespace {

class Bundle {
public:
  /// Adds what a file includes. Gives its text, with those includes relative to `folder`.
  std::string follow_includes(std::string_view source, const fs::path& folder) {
    constexpr std::string_view directive = "\n#include ";
    std::string result;
    size_t copied = 0;
    for (size_t at = 0; (at = source.find(directive, at)) != std::string_view::npos;) {
      at += directive.size();
      const size_t end = source.find_first_of("\">", at + 1);
      const fs::path header = source.substr(at + 1, end - at - 1);
      if (!add(header)) continue;
      result.append(source.substr(copied, at - copied));
      result += text("\"{}\"", header.lexically_relative(folder).string());
      copied = end + 1;
    }
    return result.append(source.substr(copied));
  }

  std::vector<GeneratedFile> files() const {
    std::vector<GeneratedFile> all;
    all.reserve(files_.size());
    for (const auto& [name, contents] : files_) all.push_back({name, contents});
    return all;
  }

private:
  /// Tells whether the header is one that we ship.
  bool add(const fs::path& header) {
    const std::string library = header.begin()->string();
    if (library != "ingot" && library != "xsimd") return false;
    if (const std::string license = library + "/LICENSE"; !files_.contains(license)) {
      files_[license] = read_file(installation().xsimd.parent_path() / "licenses" / (library + ".txt"));
      if (library == "xsimd") add_xsimd();
    }
    if (library == "ingot" && files_.emplace(header.string(), "").second) add_ours(header);
    return true;
  }

  /// A program may include the same header from the folders of two models, which `#pragma once` would not notice.
  void add_ours(const fs::path& header) {
    constexpr std::string_view once = "#pragma once";
    std::string contents = follow_includes(read_file(installation().kernels / header), header.parent_path());
    if (const size_t at = contents.find(once); at != std::string::npos) {
      const std::string guard = uppercase(identifier_part(header.string()));
      contents.replace(at, once.size(), text("#ifndef {0}\n#define {0}", guard)).append("\n#endif\n");
    }
    files_[header.string()] = contents;
  }

  /// Which of its headers are needed is for the compiler to say.
  void add_xsimd() {
    const fs::path& root = installation().xsimd;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / "xsimd")) {
      const fs::path header = entry.path().lexically_relative(root);
      if (entry.is_regular_file()) files_[header.string()] = follow_includes(read_file(entry), header.parent_path());
    }
  }

  std::map<std::string, std::string> files_;
};

} // namespace

std::vector<GeneratedFile> standalone_files(const std::vector<GeneratedFile>& generated) {
  Bundle bundle;
  // Generated code does not include the pool, but its callers may.
  bundle.follow_includes("\n#include \"ingot/thread_pool.hpp\"", ".");
  for (const GeneratedFile& file : generated) {
    if (!file.name.ends_with(".weights")) bundle.follow_includes(file.contents, ".");
  }
  return bundle.files();
}

} // namespace ingot::cli
