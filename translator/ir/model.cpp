#include "ir/model.hpp"

#include <algorithm>
#include <cctype>
#include <regex>

namespace ingot::translator {
namespace {

/// A name without what tells the two ends of a state apart: "h_in" and "hn" both give "h".
std::string stem_of(std::string name) {
  static const std::regex ends("past_key_values|present|past|input|output|initial|final|next|prev|last|new|old|out|"
                               "(^|[^a-z])in($|[^a-z])|^([hc])[0n]$|(state)[0n]$|[^a-z0-9]");
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::regex_replace(name.substr(0, 200), ends, "$3$4");
}

bool can_feed(const Type& output, const Type& input) {
  const auto fits = [](const Dim& from, const Dim& to) { return from == to || !to.is_constant(); };
  return output.dtype == input.dtype &&
         std::equal(output.shape.begin(), output.shape.end(), input.shape.begin(), input.shape.end(), fits);
}

} // namespace

bool ClipLength::stretches(const Dim& extent) const {
  return std::ranges::count(extent.named_symbols(), blocks->name, &Symbol::name) > 0;
}

std::vector<Carried> likely_states(const Model& model) {
  std::vector<Carried> pairs = model.graph->carried;
  const auto add_pairs = [&](size_t first, const std::function<bool(const Port&, const Port&)>& match) {
    for (size_t input = first; input < model.inputs.size(); ++input) {
      for (size_t output = first; output < model.outputs.size(); ++output) {
        const Port& to = model.inputs[input];
        const Port& from = model.outputs[output];
        const auto is_taken = [&](Carried pair) { return pair.input == input || pair.output == output; };
        if (to.part == Port::Part::tensor && from.part == Port::Part::tensor && can_feed(from.type, to.type) &&
            std::none_of(pairs.begin(), pairs.end(), is_taken) && match(from, to)) {
          pairs.push_back({input, output});
        }
      }
    }
  };
  add_pairs(0, [](const Port& from, const Port& to) {
    return !stem_of(to.name).empty() && stem_of(from.name) == stem_of(to.name);
  });
  // The first input and output are usually the signal, even where their shapes agree.
  add_pairs(1, [](const Port& from, const Port& to) { return from.type == to.type && is_float(to.type.dtype); });
  pairs.erase(pairs.begin(), pairs.begin() + std::ssize(model.graph->carried));
  return pairs;
}

} // namespace ingot::translator
