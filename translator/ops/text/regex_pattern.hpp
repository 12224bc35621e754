// Regular expressions in RE2's syntax, as a tree.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot::translator {

struct Pattern {
  enum class Kind : uint8_t { characters, sequence, choice, repeat, beginning, end, boundary, no_boundary };
  /// Code points, both ends included.
  struct Range {
    int32_t first;
    int32_t last;
  };
  static constexpr int unbounded = -1;

  Kind kind;
  std::vector<Range> ranges{};
  std::vector<Pattern> parts{};
  int least = 0; ///< Repetitions of the only part.
  int most = 0;
};

/// Refuses Unicode classes (\p) and the flag m. Whether a repetition is greedy is not kept.
Pattern parse_pattern(const std::string& source);

} // namespace ingot::translator
