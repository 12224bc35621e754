#include "cli/depfile.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;
namespace {

/// A model chooses the names of its data files, and Make must take them for nothing but names.
std::string make_word(const std::string& path) {
  const auto is_syntax = [](unsigned char c) { return c < ' ' || c == ';' || c == '|' || c == '\\'; };
  std::string word;
  for (const char c : path) {
    if (is_syntax(c)) fail("--depfile: Make has no way to name {}; rename that file or folder", quoted_name(path));
    if (c == ' ' || c == '#' || c == ':') word += '\\';
    if (c == '$') word += '$';
    word += c;
  }
  return word;
}

} // namespace

std::string depfile(const std::string& target, const Source& source, const ModelFlags& flags) {
  std::string rule = make_word(target) + ":";
  for (const fs::path& file : flags.files_read(source)) rule += " \\\n  " + make_word(fs::absolute(file).string());
  return rule + "\n";
}

bool is_depfile(std::string_view contents) {
  constexpr std::string_view joint = " \\\n  /";
  const std::string_view first = contents.substr(0, contents.find('\n'));
  if (!first.ends_with(":") && !first.ends_with(": \\")) return false;
  for (size_t at = 0; (at = contents.find(joint)) < contents.find('\n');) contents.remove_prefix(at + joint.size());
  return contents.find('\n') + 1 == contents.size();
}

} // namespace ingot::cli
