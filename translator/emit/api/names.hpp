// Names from a model as identifiers that are safe in C and C++.
#pragma once

#include <map>
#include <string>

namespace ingot::translator {

/// The default --name for a file's stem. Words that C, C++ or their libraries use get the suffix _net, and with a C
/// header, so do those that would make it hide a header of the system.
std::string model_identifier(std::string_view stem, bool has_c_header);

/// Whether the user may choose this --name. That allows more than the default does: capitals, for one.
bool can_name_model(const std::string& name, bool has_c_header);

/// Whether the C library or the usual POSIX headers declare it at global scope. (library_names.cpp)
bool is_library_name(const std::string& word);
/// Whether the system has a header STEM.h. (library_names.cpp)
bool is_system_header(const std::string& stem);
/// Whether `word` is among `words`, each of which has a space on both sides.
bool lists(std::string_view words, const std::string& word);

/// Hands out identifiers that differ from one another.
class Names {
public:
  /// A lowercase identifier close to `name`. `kind`, such as "input", completes one that would not be valid.
  std::string add(std::string_view name, const std::string& kind);
  /// An identifier of ours, with a number if it is taken.
  std::string add_unique(const std::string& identifier);

private:
  /// Each with the last number that was put behind it.
  std::map<std::string, int> taken_;
};

std::string uppercase(std::string identifier);

} // namespace ingot::translator
