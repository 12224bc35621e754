// Reading protobuf messages, in a way that its version 3 has too.
#pragma once

#include <climits>
#include <string_view>

namespace ingot::translator {

template <class Message> bool parse_message(Message& message, std::string_view bytes) {
  return bytes.size() <= INT_MAX && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

} // namespace ingot::translator
