// What `verify` prints.
#pragma once

#include <filesystem>

#include "report/json.hpp"
#include "run/verify/verify.hpp"

namespace ingot::translator {

/// For a single case.
void print_verdict(const Verdict& verdict, const VerifySettings& settings);

Json verdict_json(const std::filesystem::path& path, const Verdict& verdict);

/// For one of several cases, from the JSON that its worker wrote.
void print_verdict_line(const Json& verdict);

} // namespace ingot::translator
