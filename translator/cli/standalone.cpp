#include "cli/standalone.hpp"

#include <algorithm>
#include <map>

#include "emit/api/names.hpp"
#include "emit/literals.hpp"
#include "emit/output_folder.hpp"
#include "run/installation.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view copy_notice = "// Copied by ingot. Do not edit.\n";

constexpr const char* license = "ingot/LICENSE";

constexpr std::string_view target_macro = "INGOT_SIMD_";

std::string guard_of(const fs::path& header) { return uppercase(identifier_part(header.string())); }

class Bundle {
public:
  explicit Bundle(bool has_host_vectors) : has_host_vectors_(has_host_vectors) {}

  /// Adds what a file includes. Gives its text, with those includes relative to `folder`.
  std::string follow_includes(std::string_view source, const fs::path& folder) {
    constexpr std::string_view directive = "\n#include ";
    std::string result;
    size_t copied = 0;
    for (size_t at = 0; (at = source.find(directive, at)) != std::string_view::npos;) {
      at += directive.size();
      if (source.substr(at).starts_with(target_macro)) {
        add_from_each_target(source.substr(at, source.find_first_of(" \n", at) - at));
        continue;
      }
      const size_t end = source.find_first_of("\">", at + 1);
      const fs::path header = source.substr(at + 1, end - at - 1);
      if (!add(header)) continue;
      result.append(source.substr(copied, at - copied));
      result += text("\"{}\"", header.lexically_relative(folder).generic_string());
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
    if (*header.begin() != "ingot") return false;
    if (files_.empty()) files_[license] = read_file(installation().share / "licenses" / "ingot.txt");
    if (files_.emplace(header.generic_string(), "").second) copy(header);
    return true;
  }

  /// `#include INGOT_SIMD_FLOATS` means the floats.hpp of whichever folder of simd/ suits the compiler.
  void add_from_each_target(std::string_view macro) {
    const fs::path& root = installation().kernels;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / "ingot" / "simd")) {
      const fs::path target = entry.path().parent_path().filename();
      if (!has_host_vectors_ && (target == "x86" || target == "neon" || target == "wasm")) continue;
      if (uppercase(entry.path().stem().string()) == macro.substr(target_macro.size()))
        add(entry.path().lexically_relative(root));
    }
  }

  /// A program may include the same header from the folders of two models, which `#pragma once` would not notice.
  void copy(const fs::path& header) {
    constexpr std::string_view once = "\n#pragma once";
    std::string contents = follow_includes(read_file(installation().kernels / header), header.parent_path());
    if (const size_t at = contents.find(once); at != std::string::npos) {
      contents.replace(at, once.size(), text("\n#ifndef {0}\n#define {0}", guard_of(header))).append("\n#endif\n");
    }
    files_[header.generic_string()] = std::string(copy_notice) + contents;
  }

  bool has_host_vectors_;
  std::map<std::string, std::string> files_;
};

} // namespace

std::vector<GeneratedFile> standalone_files(const std::vector<GeneratedFile>& generated, Bundling bundling) {
  Bundle bundle(bundling.has_host_vectors);
  if (bundling.has_thread_pool) bundle.follow_includes("\n#include \"ingot/thread_pool.hpp\"", ".");
  for (const GeneratedFile& file : generated) {
    if (!file.name.ends_with(".weights")) bundle.follow_includes(file.contents, ".");
  }
  return bundle.files();
}

bool is_standalone_copy(const fs::path& folder, const fs::path& name) {
  if (*name.begin() != "ingot" || !fs::is_regular_file(folder / name) || !fs::exists(folder / license)) return false;
  if (name == license) return is_standalone_copy(folder, "ingot/core/config.hpp");
  // The first release left no notice, but gave each copy a guard.
  const std::string contents = read_file(folder / name);
  return contents.starts_with(copy_notice) || contents.find("#define " + guard_of(name) + "\n") != std::string::npos;
}

std::vector<fs::path> stale_copies(const fs::path& folder, const std::string& model,
                                   const std::vector<GeneratedFile>& wanted) {
  const auto is_other_model = [&](const fs::path& path) {
    return path.extension() == ".hpp" && path.stem() != model && is_generated_for(path, path.stem().string());
  };
  if (!is_generated_for(folder / (model + ".hpp"), model) ||
      std::ranges::any_of(fs::directory_iterator(folder), is_other_model))
    return {};
  if (!fs::is_directory(fs::symlink_status(folder / "ingot")) || !is_standalone_copy(folder, license)) return {};
  std::vector<fs::path> stale;
  for (const fs::path& path : fs::recursive_directory_iterator(folder / "ingot")) {
    const fs::path name = path.lexically_relative(folder);
    if (is_standalone_copy(folder, name) &&
        std::ranges::count(wanted, name.generic_string(), &GeneratedFile::name) == 0)
      stale.push_back(path);
  }
  return stale;
}

void remove_copies(const std::vector<fs::path>& copies) {
  for (const fs::path& copy : copies) {
    fs::remove(copy);
    for (fs::path above = copy.parent_path(); fs::is_directory(above) && fs::is_empty(above);
         above = above.parent_path())
      fs::remove(above);
  }
}

} // namespace ingot::cli
