// Small helpers for building messages and generated text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::translator {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// "[1, 2, 3]"
std::string to_string(const std::vector<int64_t>& numbers);

/// Text from a model in single quotes, shortened and with control characters escaped, for a message.
std::string quoted_name(std::string_view name);

/// A word that a POSIX shell passes on unchanged, for a flag that a message suggests.
std::string shell_word(std::string_view word);

} // namespace ingot::translator
