#include "emit/code.hpp"

namespace ingot::translator {

void Code::line(std::string_view content) {
  text_.append(content.empty() ? 0 : indent_, ' ').append(content).push_back('\n');
}

void Code::list(std::string_view head, const std::vector<std::string>& items, std::string_view tail,
                std::string_view next_head) {
  std::string current(head);
  for (size_t i = 0; i < items.size(); ++i) {
    const bool is_last = i + 1 == items.size();
    if (i > 0 && indent_ + current.size() + 1 + items[i].size() + (is_last ? tail.size() : 1) > width) {
      line(current);
      current = next_head;
    } else if (i > 0) {
      current += ' ';
    }
    current.append(items[i]).append(is_last ? "" : ",");
  }
  line(current.append(tail));
}

} // namespace ingot::translator
