#include "frontend/common/numpy_index.hpp"

#include <algorithm>
#include <regex>

#include "ir/builder.hpp"

namespace ingot::translator {

namespace {

IndexEntry parse_index_entry(std::string word) {
  using enum IndexEntry::Kind;
  static const std::regex form(R"(([-+]?\d{1,18})?(:([-+]?\d{1,18})?(?::([-+]?\d{1,18})?)?)?)");
  std::erase(word, ' ');
  if (word == "...") return {ellipsis};
  if (word == "None") return {new_axis};
  std::smatch parts;
  if (word.empty() || !std::regex_match(word, parts, form))
    fail("{} is none of an integer, start:stop:step, ... and None", quoted_name(word));
  const auto number = [&](size_t part) {
    return parts[part].matched ? std::optional<int64_t>(std::stoll(parts[part])) : std::nullopt;
  };
  if (number(4) == 0) fail("a step must not be zero");
  return {parts[2].matched ? range : integer, number(1), number(3), number(4).value_or(1)};
}

} // namespace

NumpyIndex parse_numpy_index(const std::string& entries) {
  NumpyIndex index;
  // A comma may follow the last entry.
  const size_t length = entries.find_last_not_of(' ') + 1;
  for (size_t start = 0; start < length || index.empty();) {
    const size_t end = std::min(entries.find(',', start), length);
    index.push_back(parse_index_entry(entries.substr(start, end - start)));
    start = end + 1;
  }
  if (std::ranges::count(index, IndexEntry::Kind::ellipsis, &IndexEntry::kind) > 1)
    fail("an index has at most one ...");
  return index;
}

Value indexed(Value x, const NumpyIndex& index) {
  using enum IndexEntry::Kind;
  const auto entries = [&](IndexEntry::Kind kind) { return std::ranges::count(index, kind, &IndexEntry::kind); };
  const int64_t unnamed_axes = x.rank() - entries(integer) - entries(range);
  if (unnamed_axes < 0) fail("the index has more entries than {} has axes", to_string(x.shape()));
  int64_t axis = 0;
  for (const auto& [kind, start, stop, step] : index) {
    switch (kind) {
    case integer: x = gather(x, size_scalar(x.graph(), start.value()), axis); break;
    case ellipsis: axis += unnamed_axes; break;
    case new_axis: x = unsqueeze(x, {axis++}); break;
    case range: {
      const int64_t beyond = x.dim(axis).upper() + 1;
      x = slice_range(x, axis++, start.value_or(step > 0 ? 0 : -1), stop.value_or(step > 0 ? beyond : -beyond), step);
    }
    }
  }
  return x;
}

Tensor indexed(const Tensor& tensor, const NumpyIndex& index) {
  Graph graph;
  return *indexed(graph.add_constant(tensor), index).constant();
}

} // namespace ingot::translator
