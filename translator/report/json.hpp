// What --json prints. Keys are part of the public interface: they may be added, but not changed.
#pragma once

#include <nlohmann/json.hpp>

#include "emit/emit.hpp"
#include "run/board.hpp"

namespace ingot::translator {

using Json = nlohmann::ordered_json;

Json report_json(const Model& model, const Generated& generated);
const char* kind_name(CParameter::Kind kind);
Json costs_json(const BoardCosts& costs);

/// Bytes that are not UTF-8 are replaced. Without an indent it is one line.
std::string json_text(const Json& json, int indent = -1);

} // namespace ingot::translator
