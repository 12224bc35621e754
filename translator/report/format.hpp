// Numbers and text as every kind of report shows them.
#pragma once

#include <cstdint>
#include <string>

namespace ingot::translator {

/// Replaces control characters, so that text from a model cannot command the terminal.
std::string printable(std::string words);

/// Each line made printable, after this many spaces.
std::string indented(const std::string& lines, size_t spaces);

/// "12.3 kB"
std::string format_bytes(int64_t bytes);
/// "1.81 G"
std::string format_count(int64_t count);
/// "4.56 ms"
std::string format_seconds(double seconds);

} // namespace ingot::translator
