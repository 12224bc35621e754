// Writes indented lines of generated C and C++.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace ingot::translator {

struct ListStyle {
  std::string_view separator = ",";
  /// What each further line starts with. Without it, the items are lined up under the first.
  std::optional<std::string_view> continuation{};
};

class Code {
public:
  template <class... Args> void line(fmt::format_string<Args...> pattern, Args&&... arguments) {
    add_line(fmt::vformat(pattern.get(), fmt::make_format_args(arguments...)));
  }
  void blank() { text_ += '\n'; }
  /// Whole lines, as they are.
  void append(std::string_view lines) { text_ += lines; }
  /// `head`, the items and `tail`, over as many lines as they need.
  void list(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
            const ListStyle& style = {});
  void indent() { indent_ += 2; }
  void outdent() { indent_ -= 2; }

  const std::string& text() const { return text_; }

private:
  void add_line(std::string_view content);

  std::string text_;
  size_t indent_ = 0;
};

} // namespace ingot::translator
