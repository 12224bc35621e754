// Indented lines of generated code.
#pragma once

#include <string>
#include <vector>

namespace ingot::translator {

class Code {
public:
  static constexpr size_t width = 120;

  void line(std::string_view content = "");
  /// `head`, the items with commas between them, and `tail`, over as many lines as they need.
  void list(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
            std::string_view next_head = "    ");
  void indent() { indent_ += 2; }
  void outdent() { indent_ -= 2; }

  const std::string& text() const { return text_; }

private:
  std::string text_;
  size_t indent_ = 0;
};

} // namespace ingot::translator
