// The one kind of failure that the translator reports to its user.
#pragma once

#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include "ingot/core/status.hpp"

namespace ingot::translator {

/// A fault in the model or the options. Its text names the cause and, where there is one, the cure.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What generated code would answer with a Status: shapes that do not fit, or a bad value.
struct StatusError : Error {
  StatusError(Status code, const std::string& message) : Error(message), status(code) {}
  Status status;
};

template <class... Args> std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return fmt::vformat(pattern.get(), fmt::make_format_args(arguments...));
}

template <class... Args> [[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Error(fmt::vformat(pattern.get(), fmt::make_format_args(arguments...)));
}

template <class... Args>
[[noreturn]] void fail(Status status, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw StatusError(status, fmt::vformat(pattern.get(), fmt::make_format_args(arguments...)));
}

} // namespace ingot::translator
