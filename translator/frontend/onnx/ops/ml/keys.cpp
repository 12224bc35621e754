#include "frontend/onnx/ops/ml/keys.hpp"

#include <onnx/onnx_pb.h>

#include "frontend/onnx/ops/ml/scores.hpp"
#include "ir/limits.hpp"
#include "ops/text/lookup.hpp"

namespace ingot::translator {

Keys::Keys(const Tensor& list) : held(list), positions(axis_range(0, list.count())), count(list.count()) {}

Keys::Keys(const std::vector<std::string>& words) : count(std::ssize(words)) {
  std::vector<std::string> fitting;
  for (int64_t i = 0; i < count; ++i) {
    if (std::ssize(words[i]) >= limits::string_bytes || words[i].find('\0') != std::string::npos) continue;
    fitting.push_back(words[i]);
    positions.push_back(i);
  }
  held = Tensor::of_strings(fitting);
}

Keys read_keys(const Call& c, const std::string& stem) {
  std::vector<std::string> words = c.strings(stem + "_strings", std::vector<std::string>{});
  if (words.empty() && c.has(stem + "_tensor")) {
    const auto& stored = c.attribute(stem + "_tensor")->t().string_data();
    words.assign(stored.begin(), stored.end());
  }
  return words.empty() ? Keys(typed_list(c, stem)) : Keys(words);
}

Value look_up(Value x, const Keys& keys, const Tensor& values) {
  if (values.count() != keys.count + 1) fail("there are {} keys, but {} values", keys.count, values.count() - 1);
  const int64_t held = keys.held.count();
  Tensor reachable(values.dtype(), {held + 1});
  for (int64_t i = 0; i <= held; ++i) reachable.copy_elements(i, values, i < held ? keys.positions[i] : keys.count);
  return look_up(x, keys.held, reachable);
}

Value position_among(Value x, const Keys& keys) {
  return look_up(x, keys, Tensor::of_integers(axis_range(0, keys.count + 1)));
}

} // namespace ingot::translator
