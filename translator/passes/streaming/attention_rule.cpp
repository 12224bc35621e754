// Streams attention in which each query sees a window of keys around its own step.
#include <algorithm>
#include <cmath>

#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ops/dense/attention.hpp"
#include "passes/streaming/rules.hpp"

namespace ingot::translator {
namespace {

constexpr float hidden_score = -HUGE_VALF;

/// What is added to the scores of a short clip, by all masks and the band together.
class ScoreBias {
public:
  ScoreBias(const StreamedNode& s, const Attention& layer, int64_t least_steps) : band_(layer.options.band) {
    const Values& inputs = s.node.inputs;
    const Bindings clip = s.clip.short_clip(inputs[1].dim(-2), least_steps);
    Shape shape = inputs[3].shape();
    if (layer.has_bias && layer.has_cover) shape = broadcast_shapes({shape, inputs[4].shape()});
    shape.end()[-2] = inputs[0].dim(-2);
    shape.back() = inputs[1].dim(-2);
    sizes = evaluate(shape, clip);
    if (layer.has_bias) bias_ = s.clip.table(inputs[3], clip);
    if (layer.has_cover) cover_ = s.clip.table(inputs.back(), clip);
  }

  /// The row of a query, for a position among the leading axes.
  std::vector<float> row(const Ints& head, int64_t query) const {
    std::vector<float> scores = bias_ ? row_of(*bias_, head, query) : std::vector<float>(sizes.back());
    const std::vector<float> cover = cover_ ? row_of(*cover_, head, query) : std::vector<float>(sizes.back());
    const int64_t first = band_ && band_->first ? query + band_->first->value() : 0;
    const int64_t last = band_ ? query + band_->last.value() : sizes.back();
    for (int64_t key = 0; key < sizes.back(); ++key) {
      if (cover[key] > masking_score && cover[key] != 0) fail("its mask leaves a weight on keys that it covers");
      if (scores[key] <= masking_score || cover[key] != 0 || key < first || key > last) scores[key] = hidden_score;
    }
    return scores;
  }

  Ints sizes;

private:
  std::vector<float> row_of(const Tensor& mask, Ints position, int64_t query) const {
    position.push_back(query);
    int64_t row = 0;
    for (size_t axis = 0; axis < position.size(); ++axis)
      row = row * mask.sizes()[axis] + position[axis] % mask.sizes()[axis];
    const std::span<const float> scores =
        mask.elements<float>().subspan(row * mask.sizes().back(), mask.sizes().back());
    return scores.size() == 1 ? std::vector(sizes.back(), scores[0]) : std::vector(scores.begin(), scores.end());
  }

  std::optional<Band> band_;
  std::optional<Tensor> bias_;
  std::optional<Tensor> cover_;
};

/// Query i sees the keys from i + first to i + last.
struct KeyWindow {
  int64_t first = 0;
  int64_t last = 0;
  Ints heads{};
  /// For each head, what is added to the score of each of those keys. Empty for zeros.
  std::vector<std::vector<float>> biases{};

  int64_t reach() const { return last - first + 1; }
};

[[noreturn]] void refuse_unbounded_window() {
  fail("its mask does not keep each query to the {} keys before it and the {} after it", limits::attended_past,
       limits::attended_future);
}

/// Reads the window off one query far from both ends of a clip, and checks that all others have the same.
KeyWindow window_of_masks(const ScoreBias& scores, int64_t model_query) {
  KeyWindow window{INT32_MAX, INT32_MIN, {scores.sizes.begin(), scores.sizes.end() - 2}};
  const int64_t keys = scores.sizes.back();
  Ints head(window.heads.size());
  do {
    const std::vector<float>& model = window.biases.emplace_back(scores.row(head, model_query));
    for (int64_t key = 0; key < keys; ++key) {
      if (model[key] == hidden_score) continue;
      window.first = std::min(window.first, key - model_query);
      window.last = std::max(window.last, key - model_query);
    }
    if (window.first < -limits::attended_past || window.last > limits::attended_future) refuse_unbounded_window();
    for (int64_t query = 0; query < scores.sizes.end()[-2]; ++query) {
      const std::vector<float> row = scores.row(head, query);
      for (int64_t key = 0, same = model_query - query; key < keys; ++key, ++same) {
        if (row[key] != (same >= 0 && same < keys ? model[same] : hidden_score))
          fail("its mask depends on more than the distance between a query and a key");
      }
    }
  } while (advance(head, window.heads));
  if (window.first > 0 || window.last < window.first) fail("its mask hides the past and the present");

  bool has_bias = false;
  for (std::vector<float>& row : window.biases) {
    row = {row.begin() + model_query + window.first, row.begin() + model_query + window.last + 1};
    has_bias |= std::ranges::count(row, 0.0F) < window.reach();
  }
  if (!has_bias) window.biases.clear();
  return window;
}

KeyWindow key_window(const StreamedNode& s, const Attention& layer) {
  const std::optional<Band>& band = layer.options.band;
  if (band && (!band->last.is_constant() || !band->first.value_or(0).is_constant())) refuse_unbounded_window();
  if (layer.has_bias || layer.has_cover) {
    // The margins show whether the window ends.
    const int64_t model_query = limits::attended_past * 7 / 4;
    return window_of_masks(ScoreBias(s, layer, model_query + 2 * limits::attended_future), model_query);
  }
  if (!band || !band->first) fail("each query attends to all keys before it; give it a window");
  return {band->first->value(), band->last.value()};
}

/// [heads..., queries, queries + reach - 1]
Tensor block_bias(const KeyWindow& window, int64_t queries) {
  const int64_t keys = queries + window.reach() - 1;
  Ints sizes = window.heads;
  sizes.insert(sizes.end(), {queries, keys});
  Tensor bias(DType::f32, sizes);
  for (int64_t row = 0; row < bias.count() / keys; ++row)
    std::ranges::copy(window.biases[row / queries], &bias.elements<float>()[row * keys + row % queries]);
  return bias;
}

} // namespace

std::vector<Stream> stream_attention(const StreamedNode& s) {
  const auto* whole = s.node.as<Attention>();
  if (whole == nullptr) return {};
  if (!s.clip.grows(s.node.inputs[1].dim(-2))) return s.stepwise();
  const int64_t axis = s.node.inputs[0].rank() - 2;
  if (!s.is_stream(0) || s.sequence(0).axis != axis || s.sequence(0).steps() != s.sequence(1).steps())
    fail("its queries attend to the whole clip");

  const KeyWindow window = key_window(s, *whole);
  const Stream keys = s.streams.padded(s.sequence(1), -window.first);
  const Stream values = s.streams.padded(s.sequence(2), -window.first);
  const int64_t delay = std::max({int64_t{0}, s.sequence(0).least_delay(), keys.wait_for(window.reach()) - 1,
                                  values.wait_for(window.reach()) - 1});
  const Dim queries = keys.steps();
  const Dim length = queries + window.reach() - 1;
  // The first runs leave out the keys that would lie before the clip.
  const Dim absent = min(s.streams.remaining(delay - window.first, queries), length - 1);
  const auto present = [&](Value steps, const Dim& /*count*/) { return slice(steps, axis, absent, length - absent); };
  Values operands{s.streams.delayed(s.sequence(0), delay).block};
  for (const Stream& x : {keys, values})
    operands.push_back(s.streams.slide(x, {window.reach(), 1, delay}, present).block);

  Attention layer = *whole;
  layer.options.band = Band{-absent, window.reach() - 1 - absent, Hiding::replace};
  layer.has_cover = false;
  layer.has_bias = !window.biases.empty();
  if (layer.has_bias) {
    const Value bias = s.graph().add_constant(block_bias(window, queries.upper()));
    operands.push_back(slice(slice(bias, axis, 0, queries), axis + 1, absent, length - absent));
  }
  return {{.block = s.graph().add(std::move(layer), operands)[0], .axis = s.result_axis(), .start = delay}};
}

} // namespace ingot::translator
