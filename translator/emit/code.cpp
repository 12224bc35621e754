#include "emit/code.hpp"

namespace ingot::translator {

void Code::add_line(std::string_view content) {
  text_.append(content.empty() ? 0 : indent_, ' ').append(content).push_back('\n');
}

void Code::list(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
                const ListStyle& style) {
  constexpr size_t width = 120;
  // Items do not line up under the end of a long head, and even the first may go to the next line.
  const bool hangs = !style.continuation && head.size() > width / 2;
  const std::string blanks(hangs ? head.find_first_not_of(' ') + 4 : head.size(), ' ');
  std::string current(head);
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string_view end = i + 1 < items.size() ? style.separator : tail;
    if ((i > 0 || hangs) && indent_ + current.size() + 1 + items[i].size() + end.size() > width) {
      add_line(current);
      current = style.continuation.value_or(blanks);
    } else if (i > 0) {
      current += ' ';
    }
    current.append(items[i]).append(end);
  }
  add_line(current.append(items.empty() ? tail : ""));
}

} // namespace ingot::translator
