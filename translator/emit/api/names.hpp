// Names from a model as identifiers that are safe in C and C++.
#pragma once

#include <set>
#include <string>

namespace ingot::translator {

/// The default --name for a file's stem. Words that C, C++ or their libraries use get the suffix _net.
std::string model_identifier(std::string_view stem);

/// Whether the user may choose this --name. That allows more than the default does: capitals, for one.
bool can_name_model(const std::string& name);

/// Hands out identifiers that differ from one another.
class Names {
public:
  /// A lowercase identifier close to `name`. `kind`, such as "input", completes one that would not be valid.
  std::string add(std::string_view name, const std::string& kind);
  /// An identifier of ours, with a number if it is taken.
  std::string add_unique(const std::string& identifier);

private:
  std::set<std::string> taken_;
};

std::string uppercase(std::string identifier);

} // namespace ingot::translator
