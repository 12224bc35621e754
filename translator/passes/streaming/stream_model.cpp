// --stream: rewrites a graph over a whole clip into one over a block, with state.
#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include "ops/sizes.hpp"
#include "ops/source.hpp"
#include "options.hpp"
#include "passes/pass.hpp"
#include "passes/rewriter.hpp"
#include "passes/streaming/rules.hpp"

namespace ingot::translator {

GraphRewrite rebuild_attention;
GraphRewrite rebuild_blends;

namespace {

/// The nodes that depend on the clip's steps or on its length.
class TimedNodes {
public:
  TimedNodes(const Graph& graph, const Symbol& length) : sizes_{length.name} {
    for (const auto& node : graph.nodes()) {
      if (!mentions_size(*node) && std::ranges::none_of(node->inputs, [&](Value x) { return contains(*x.node); }))
        continue;
      nodes_.insert(node.get());
      if (const auto* measure = node->as<Measure>()) sizes_.push_back(measure->symbol->name);
    }
  }

  bool contains(const Node& node) const { return nodes_.contains(&node); }

private:
  bool mentions_size(const Node& node) const {
    std::string sizes = node.primitive->attributes();
    for (const Type& type : node.types) sizes += to_string(type.shape);
    const auto in_body = [&](const Graph* body) {
      return std::ranges::any_of(body->nodes(), [&](const auto& inner) { return mentions_size(*inner); });
    };
    return std::ranges::any_of(sizes_,
                               [&](const std::string& name) { return sizes.find(name) != std::string::npos; }) ||
           std::ranges::any_of(node.primitive->bodies(), in_body);
  }

  std::vector<std::string> sizes_;
  std::unordered_set<const Node*> nodes_;
};

[[noreturn]] void refuse_node(const Node& node, const std::string& reason) {
  const auto origin = std::ranges::find_if(node.origins, [](const Origin& each) { return !each.timed_input.empty(); });
  if (origin == node.origins.end()) {
    fail("--stream: {} cannot stream: {}; cut the model before it with --output",
         node.origins.empty() ? std::string(node.primitive->name()) : describe(node.origins[0]), reason);
  }
  fail("--stream: {} cannot stream: {}; cut the model before it with --output {}", describe(*origin), reason,
       shell_word(origin->timed_input));
}

class ModelStreamer {
public:
  ModelStreamer(Model& model, const ClipLength& length, const StreamChoice& choice)
      : model_(model), graph_(*model.graph), choice_(choice), length_(length), clip_(length),
        timed_(graph_, *length.blocks) {}

  void run() {
    find_needed_values();
    Streaming& streaming = model_.streaming.emplace(choose_block());
    Streams streams(model_, floor_div(streaming.block, streaming.tick()), most_steps_in(streaming.tick()));

    const std::vector<Node*> whole_clip = needed_nodes();
    replace_inputs(streaming, streams);
    for (Node* node : whole_clip) {
      if (node->as<Input>() == nullptr) stream_node({*node, clip_, streaming, streams, known_});
    }
    replace_outputs(streams);
    streams.finish();
    streaming.warm_up = streams.warm_up() * streaming.tick();
    drop_whole_clip();
  }

private:
  void find_needed_values() {
    needed_.insert(graph_.outputs().begin(), graph_.outputs().end());
    for (const auto& node : graph_.nodes() | std::views::reverse) {
      if (!is_needed(*node)) continue;
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (!is_read_whole(*node, i, clip_)) needed_.insert(node->inputs[i]);
      }
    }
  }

  bool is_needed(Node& node) const {
    return timed_.contains(node) && std::ranges::any_of(node.outputs(), [&](Value x) { return needed_.contains(x); });
  }

  std::vector<Node*> needed_nodes() const {
    std::vector<Node*> nodes;
    for (const auto& node : graph_.nodes()) {
      if (is_needed(*node)) nodes.push_back(node.get());
    }
    return nodes;
  }

  void for_each_time_extent(const std::function<void(const Dim&)>& visit) const {
    for (const Value x : needed_) {
      if (const Ints axes = clip_.time_axes(x.shape()); axes.size() == 1) visit(x.dim(axes[0]));
    }
  }

  int64_t most_steps_in(int64_t tick) const {
    int64_t most = 1;
    for_each_time_extent([&](const Dim& extent) { most = std::max(most, extent.upper()); });
    return ceil_div(most * tick, length_.blocks->lower * length_.block).value();
  }

  Streaming choose_block() {
    int64_t period = 1;
    for_each_time_extent([&](const Dim& extent) { period = std::lcm(period, clip_.period(extent)); });
    const auto [lower, upper] = choice_.block;
    if (lower % period != 0 || upper % period != 0) {
      const int64_t above = ceil_div(lower, period).value() * period;
      const int64_t below = std::max(upper / period, int64_t{1}) * period;
      const std::string examples = lower != upper && above < below ? text("{}..{}", above, below)
                                   : above == below                ? text("{} or {}", above, above + period)
                                                                   : text("{} or {}", below, above);
      fail("--stream: the model's strides need blocks that are multiples of {}, such as {}", period, examples);
    }
    const Dim block = Dim::named(choice_.dimension, lower, upper);
    if (!block.is_constant()) model_.sizes.insert(model_.sizes.begin(), block.named_symbols()[0]);
    return {block, period};
  }

  void replace_inputs(const Streaming& streaming, const Streams& streams) {
    const Dim& steps = streaming.block;
    const Dim in_ticks = streams.ticks() * streaming.tick();
    graph_.current_origins.clear();
    require_equal(graph_, steps, in_ticks, "", Status::size_out_of_range);
    for (size_t i = 0; i < model_.inputs.size(); ++i) {
      const Value whole = graph_.inputs()[i];
      Port& port = model_.inputs[i];
      const Ints axes = clip_.time_axes(whole.shape());
      if (axes.empty()) continue;
      if (axes.size() > 1 || clip_.shortfall(whole.dim(axes[0])) != 0)
        fail("--stream: the input {} must have one time axis, which is a multiple of {}", quoted_name(port.name),
             quoted_name(choice_.dimension));
      const int64_t axis = *(port.time_axis = axes[0]);
      const int64_t rate = clip_.growth(whole.dim(axis), 1);
      port.type.shape[axis] = steps * rate;
      const Value block = graph_.replace_input(i, {whole.dtype(), port.type.shape});
      known_[whole] = {slice(block, axis, 0, in_ticks * rate), axis};
    }
  }

  void stream_node(const StreamedNode& s) {
    Node& node = s.node;
    graph_.current_origins = node.origins;
    try {
      if (node.as<Sizes>() != nullptr) fail("it depends on the length of the clip");
      std::vector<Stream> results;
      for (StreamRule* rule :
           {stream_layout, stream_window, stream_recurrence, stream_attention, stream_by_table, stream_stepwise}) {
        if (results.empty()) results = rule(s);
      }
      if (results.empty()) fail("it works on the whole clip at once");
      for (const Value whole : node.outputs()) {
        if (!needed_.contains(whole)) continue;
        if (whole.index >= results.size()) fail("its last state is known only at the end of the clip");
        Stream& x = known_[whole] = results[whole.index];
        if (x.axis != s.result_axis(whole.index) || !always_equal(x.block.dim(x.axis), s.steps_of(whole.dim(x.axis))))
          fail("it keeps a share of the clip");
        // If the clip ended here, the steps that are cut from its end would be missing, or be padding.
        const int64_t cut = clip_.shortfall(whole.dim(x.axis));
        if (x.sequences == 1 && x.delay() < cut) x = s.streams.delayed(x, cut);
      }
    } catch (const Error& error) {
      refuse_node(node, error.what());
    }
  }

  void replace_outputs(Streams& streams) {
    const Values wholes = graph_.outputs();
    std::map<size_t, Value> blocks;
    for (size_t i = 0; i < wholes.size(); ++i) {
      if (!known_.contains(wholes[i])) continue;
      if (known_.at(wholes[i]).sequences > 1) refuse_node(*wholes[i].node, "its result joins time with another axis");
      graph_.current_origins = wholes[i].node->origins;
      const Stream x = streams.delayed(known_.at(wholes[i]), 0);
      const int32_t silence = model_.outputs[i].quantization.value_or(PortQuantization{1, 0}).zero_point;
      blocks[i] = streams.refilled(x, streams.present_steps(x), silence);
      Port& port = model_.outputs[i];
      port.type.shape = blocks[i].shape();
      port.time_axis = x.axis;
      port.delay = x.start;
    }
    Values outputs = graph_.outputs();
    for (const auto& [position, block] : blocks) outputs[position] = block;
    graph_.set_outputs(std::move(outputs));
  }

  /// The checks go first, since they keep the inputs in use.
  void drop_whole_clip() {
    for (const bool drops_inputs : {false, true}) {
      rewrite(graph_, [&](Node& node) {
        const bool goes = timed_.contains(node) && node.primitive->has_effect() && (drops_inputs || node.types.empty());
        return goes ? std::optional(Values{}) : std::nullopt;
      });
    }
    model_.clip.reset();
  }

  Model& model_;
  Graph& graph_;
  const StreamChoice& choice_;
  ClipLength length_;
  Clip clip_;
  TimedNodes timed_;
  std::unordered_set<Value, ValueHash> needed_;
  std::unordered_map<Value, Stream, ValueHash> known_;
};

} // namespace

bool stream_model(Model& model, const Options& options) {
  if (!options.stream) return false;
  if (!model.clip) fail("--stream: no input has the dimension {}", quoted_name(options.stream->dimension));
  // These stream only as single layers.
  rebuild_attention(*model.graph, options);
  rebuild_blends(*model.graph, options);
  ModelStreamer(model, *model.clip, *options.stream).run();
  return true;
}

} // namespace ingot::translator
