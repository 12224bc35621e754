// The short forms of --state and --output.
#include <algorithm>

#include "frontend/common/numpy_index.hpp"
#include "frontend/onnx/ports.hpp"

namespace ingot::translator {

namespace {

/// The text between the stars of a pattern.
std::vector<std::string> fixed_parts(const std::string& pattern) {
  std::vector<std::string> parts(1);
  for (const char letter : pattern) letter == '*' ? void(parts.emplace_back()) : parts.back().push_back(letter);
  return parts;
}

/// `name` with the fixed parts of one pattern exchanged for those of another, if it fits the first. Each star takes as
/// little as it can.
std::optional<std::string> renamed(std::string_view name, const std::vector<std::string>& from,
                                   const std::vector<std::string>& to) {
  if (!name.starts_with(from.front())) return std::nullopt;
  name.remove_prefix(from.front().size());
  if (!name.ends_with(from.back())) return std::nullopt;
  name.remove_suffix(from.back().size());
  std::string result = to.front();
  for (size_t part = 1; part + 1 < from.size(); ++part) {
    const size_t found = name.find(from[part]);
    if (found == std::string_view::npos) return std::nullopt;
    result += text("{}{}", name.substr(0, found), to[part]);
    name.remove_prefix(found + from[part].size());
  }
  return text("{}{}{}", result, name, to.back());
}

std::vector<StatePair> pairs_of(const StatePair& pattern, const std::vector<std::string>& outputs) {
  const std::vector<std::string> from = fixed_parts(pattern.output);
  const std::vector<std::string> to = fixed_parts(pattern.input);
  if (from.size() == 1 || std::ranges::count(outputs, pattern.output) > 0) return {pattern};
  const std::string flag = "--state " + shell_word(pattern.output + "=" + pattern.input);
  if (from.size() != to.size()) fail("{}: both sides need the same number of *", flag);
  std::vector<StatePair> pairs;
  std::vector<std::string> examples;
  for (const std::string& output : outputs) {
    if (const auto input = renamed(output, from, to)) pairs.push_back({output, *input});
    if (examples.size() < 10) examples.push_back(quoted_name(output));
  }
  if (pairs.empty())
    fail("{}: no output fits; the flag reads OUTPUT=INPUT, and the outputs are {}", flag, join(examples));
  return pairs;
}

void split_indices(const onnx::GraphProto& graph, Options& options) {
  for (std::string& word : options.outputs) {
    const size_t bracket = word.rfind('[');
    if (!word.ends_with(']') || bracket == std::string::npos || tensor_names(graph).contains(word)) continue;
    try {
      options.output_indices[word.substr(0, bracket)] =
          parse_numpy_index(word.substr(bracket + 1, word.size() - bracket - 2));
    } catch (const Error& error) {
      fail("--output {}: {}", shell_word(word), error.what());
    }
    word.resize(bracket);
  }
  for (const auto& [name, index] : options.output_indices) {
    if (std::ranges::count(options.outputs, name) > 1) fail("--output names {} twice; keep one", quoted_name(name));
  }
}

} // namespace

Options with_patterns_expanded(const Source& source, Options options) {
  split_indices(source.proto->graph(), options);
  std::vector<std::string> outputs;
  for (const auto& output : source.proto->graph().output()) outputs.push_back(output.name());
  std::set<std::string> offered(outputs.begin(), outputs.end());
  std::ranges::copy_if(options.outputs, std::back_inserter(outputs),
                       [&](const std::string& name) { return offered.insert(name).second; });
  options.states.insert(options.states.end(), source.ports.variables.begin(), source.ports.variables.end());
  std::set<std::string> chosen(options.outputs.begin(), options.outputs.end());
  for (const StatePair& pattern : std::exchange(options.states, {})) {
    for (const StatePair& pair : pairs_of(pattern, outputs)) {
      options.states.push_back(pair);
      if (!chosen.empty() && offered.contains(pair.output) && chosen.insert(pair.output).second)
        options.outputs.push_back(pair.output);
    }
  }
  return options;
}

} // namespace ingot::translator
