// generate END TOKEN...: prints the likeliest tokens to follow a prompt, one on each line, up to the token END.
#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "chat.hpp"

namespace {

chat::Model model;
std::array<float, chat::output::logits.count> logits;

/// Adds tokens to the cache, and leaves the logits of the one after them.
ingot::Status feed(const std::vector<int64_t>& tokens) {
  const std::vector<int64_t> mask(size_t(model.state().past_sequence_length) + tokens.size(), 1);
  return model.run(tokens, mask, logits);
}

} // namespace

int main(int count, char** arguments) {
  if (count < 3) {
    std::fputs("usage: generate END TOKEN...\n", stderr);
    return 2;
  }
  const int64_t end = std::stoll(arguments[1]);
  ingot::Status status = ingot::Status::ok;
  std::vector<int64_t> step;
  for (int i = 2; i < count && status == ingot::Status::ok; ++i) {
    step.push_back(std::stoll(arguments[i]));
    if (i + 1 < count && chat::size::sequence_length.allows(int64_t(step.size()) + 1)) continue;
    status = feed(step);
    step.clear();
  }

  while (status == ingot::Status::ok) {
    const int64_t token = std::max_element(logits.begin(), logits.end()) - logits.begin();
    if (token == end) return 0;
    std::puts(std::to_string(token).c_str());
    std::fflush(stdout);
    status = feed({token});
  }
  const char* const layer = model.failed_layer(status);
  std::fprintf(stderr, "status %d in %s\n", int(status), layer != nullptr ? layer : "the sizes: the cache is full");
  return 1;
}
