// Gives each value a place. Going backwards, outputs, concatenations and rings ask their producers to write straight
// into them. Going forwards, each kernel gets the layouts that it accepts, through a copy where need be.
#include "plan/plan.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "ir/limits.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/copy.hpp"
#include "ops/indexing/ring.hpp"
#include "ops/indexing/view.hpp"
#include "ops/sizes.hpp"
#include "ops/source.hpp"
#include "options.hpp"
#include "plan/offsets.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

Place part_of(const Place& whole, int64_t axis, const Dim& start, Value part) {
  return {whole.buffer, whole.layout.sliced(axis, start, part.dim(axis))};
}

class Planner {
public:
  /// The sizes that the graph measures are added to `known_sizes`.
  Planner(const Graph& graph, std::set<std::string>& known_sizes, const Options& options)
      : graph_(graph), options_(options), known_sizes_(known_sizes) {}

  Plan run() {
    place_ports();
    find_updates();
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) propagate_destination(**node);
    for (const auto& node : graph_.nodes()) visit(*node);
    deliver_outputs();
    return std::move(plan_);
  }

private:
  // Buffers

  size_t add_buffer(Buffer buffer) {
    plan_.buffers.push_back(std::move(buffer));
    reads_left_.push_back(0);
    return plan_.buffers.size() - 1;
  }

  Place fresh(const Type& type) {
    return {add_buffer({.kind = Buffer::Kind::workspace, .dtype = type.dtype, .bytes = max_bytes(type)}),
            Layout::dense(type.shape)};
  }

  void settle(Value value, Place place) {
    reads_left_[place.buffer] += value.uses();
    places_.insert_or_assign(value, std::move(place));
  }

  void release_inputs(const Node& node) {
    for (const Value input : node.inputs) --reads_left_[places_.at(input).buffer];
  }

  void place_ports() {
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      const Value value = graph_.outputs()[i];
      outputs_.push_back({add_buffer({.kind = Buffer::Kind::output, .dtype = value.dtype(), .port = i}),
                          Layout::dense(value.shape())});
      destinations_.emplace(value, outputs_.back());
    }
    std::map<size_t, size_t> shared;
    for (const Carried& pair : graph_.carried) carried_.insert(shared[pair.input] = outputs_.at(pair.output).buffer);
    for (size_t i = 0; i < graph_.inputs().size(); ++i) {
      const Value value = graph_.inputs()[i];
      const size_t buffer =
          shared.contains(i) ? shared[i] : add_buffer({.kind = Buffer::Kind::input, .dtype = value.dtype(), .port = i});
      settle(value, {buffer, Layout::dense(value.shape())});
    }
  }

  // Backwards

  /// Whether the first part is a carried input that is in its place already, so that the others only add to it.
  bool appends_in_place(const Node& node, int64_t axis, const Place& whole) const {
    const auto first = places_.find(node.inputs[0]);
    return first != places_.end() && first->second == part_of(whole, axis, 0, node.inputs[0]);
  }

  /// Finds the values that come from a carried input by steps such as scatters, which cost a copy unless in place.
  void find_updates() {
    for (const Carried& pair : graph_.carried)
      updated_.emplace(graph_.inputs()[pair.input], outputs_[pair.output].buffer);
    for (const auto& node : graph_.nodes()) {
      const auto earlier =
          node->inputs.empty() || node->types.empty() ? updated_.end() : updated_.find(node->inputs[0]);
      if (earlier == updated_.end()) continue;
      const bool updates = node->as<Map>() == nullptr && node->types[0] == node->inputs[0].type() &&
                           node->primitive->may_overwrite(*node, 0);
      if (updates || node->as<Reshape>() != nullptr) updated_.emplace(node->output(), earlier->second);
    }
  }

  void propagate_to_earlier_update(Node& node) {
    const auto destination = node.inputs.empty() ? destinations_.end() : destinations_.find(node.output());
    const auto update = updated_.find(node.output());
    if (destination != destinations_.end() && update != updated_.end() && update->second == destination->second.buffer)
      destinations_.emplace(node.inputs[0], Place(destination->second));
  }

  void propagate_destination(Node& node) {
    if (const auto* concat = node.as<Concat>()) {
      auto destination = destinations_.find(node.output());
      // The parts would overwrite a carried value while it is still being read.
      if (destination == destinations_.end() ||
          (carried_.contains(destination->second.buffer) && !appends_in_place(node, concat->axis, destination->second)))
        destination = destinations_.insert_or_assign(node.output(), fresh(node.types[0])).first;
      const Place whole = destination->second;
      Dim start;
      for (const Value part : node.inputs) {
        destinations_.emplace(part, part_of(whole, concat->axis, start, part));
        start = start + part.dim(concat->axis);
      }
      return;
    }
    if (const auto* write = node.as<RingWrite>()) {
      // Nothing else reads the ring as it was, and the block's slots hold no step that is still needed.
      const Place& ring = places_.at(node.inputs[0]);
      carried_.erase(ring.buffer);
      if (write->holds_block)
        destinations_.emplace(node.inputs[1], Place{ring.buffer, write->slots_of(node, ring.layout)});
      return;
    }
    if (node.as<ViewPrimitive>() == nullptr) return propagate_to_earlier_update(node);
    const auto destination = destinations_.find(node.output());
    if (destination == destinations_.end()) return;
    const auto [buffer, layout] = destination->second;
    const Value operand = node.inputs[0];
    if (const auto* transpose = node.as<Transpose>()) {
      destinations_.emplace(operand, Place{buffer, layout.transposed(inverse(transpose->order))});
    } else if (node.as<Reshape>() != nullptr && element_count(operand.shape()) == element_count(layout.shape)) {
      if (const auto before = layout.reshaped(operand.shape())) destinations_.emplace(operand, Place{buffer, *before});
    }
  }

  // Forwards

  bool is_known(const Dim& dim) const {
    const std::vector<SymbolPtr> symbols = dim.named_symbols();
    return std::all_of(symbols.begin(), symbols.end(),
                       [&](const SymbolPtr& symbol) { return known_sizes_.contains(symbol->name); });
  }

  bool is_known(const Layout& layout) const {
    return is_known(layout.offset) && std::all_of(layout.strides.begin(), layout.strides.end(),
                                                  [&](const Dim& stride) { return is_known(stride); });
  }

  void copy(Value value, const Place& from, const Place& to, const std::vector<Origin>& origins) {
    if (from == to || element_count(value.shape()) == 0) return;
    plan_.copies.push_back(std::make_shared<const Node>(
        Node{value.node->graph, std::make_shared<Copy>(), {value}, {value.type()}, {1}, origins}));
    plan_.steps.push_back({plan_.copies.back().get(), {from}, {to}});
  }

  /// All later readers use the copy, which frees the original sooner.
  const Place& make_dense(Value value) {
    Place& place = places_.at(value);
    const Place dense = fresh(value.type());
    copy(value, place, dense, value.node->origins);
    const int64_t unread = value.uses() - reads_done_[value];
    reads_left_[place.buffer] -= unread;
    reads_left_[dense.buffer] += unread;
    return place = dense;
  }

  void visit(Node& node) {
    if (node.as<Input>() != nullptr) return;
    if (const auto* constant = node.as<Constant>()) {
      const size_t buffer =
          add_buffer({.kind = Buffer::Kind::constant, .dtype = constant->tensor.dtype(), .constant = constant->tensor});
      settle(node.output(), {buffer, Layout::dense(node.types[0].shape)});
    } else if (const auto* view = node.as<ViewPrimitive>()) {
      const Place& operand =
          view->apply(places_.at(node.inputs[0]).layout) ? places_.at(node.inputs[0]) : make_dense(node.inputs[0]);
      settle(node.output(), {operand.buffer, view->apply(operand.layout).value()});
    } else if (const auto* concat = node.as<Concat>()) {
      visit_concat(node, concat->axis);
    } else {
      visit_kernel(node);
    }
    release_inputs(node);
    for (const Value input : node.inputs) ++reads_done_[input];
  }

  void visit_concat(Node& node, int64_t axis) {
    const Place& destination = destinations_.at(node.output());
    const Place whole = is_known(destination.layout) ? destination : fresh(node.types[0]);
    Dim start;
    for (const Value part : node.inputs) {
      copy(part, places_.at(part), part_of(whole, axis, start, part), node.origins);
      start = start + part.dim(axis);
    }
    settle(node.output(), whole);
  }

  /// For the step's next output: whether nothing else needs the buffer, and the kernel can read each element of it just
  /// before writing that.
  bool can_overwrite(const Step& step, const Place& place) const {
    int64_t reads = 0;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (step.inputs[i].buffer != place.buffer) continue;
      if (!(step.inputs[i] == place) || step.node->primitive->overwriting_output(*step.node, i) != step.outputs.size())
        return false;
      ++reads;
    }
    return reads == reads_left_[place.buffer];
  }

  Place place_output(const Step& step, Value value) {
    const Node& node = *step.node;
    const auto is_accepted = [&](const Layout& layout) {
      return is_known(layout) && node.primitive->accepts_output(node, value.index, layout);
    };
    const auto destination = destinations_.find(value);
    if (destination != destinations_.end() && is_accepted(destination->second.layout) &&
        (!carried_.contains(destination->second.buffer) || can_overwrite(step, destination->second))) {
      return destination->second;
    }
    for (const Place& input : step.inputs) {
      const Buffer& buffer = plan_.buffers[input.buffer];
      // A small result should not keep a large buffer alive.
      const bool fits = buffer.kind == Buffer::Kind::workspace && buffer.dtype == value.dtype() &&
                        buffer.bytes == max_bytes(value.type()) && input.layout == Layout::dense(value.shape());
      if (fits && can_overwrite(step, input)) return input;
    }
    return fresh(value.type());
  }

  void visit_kernel(Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.primitive->accepts_input(node, i, places_.at(node.inputs[i]).layout)) make_dense(node.inputs[i]);
    }
    Step step{&node, {}, {}};
    for (const Value input : node.inputs) step.inputs.push_back(places_.at(input));
    for (const Value output : node.outputs()) step.outputs.push_back(place_output(step, output));
    for (const Value output : node.outputs()) settle(output, step.outputs[output.index]);
    add_scratch(step);
    plan_.steps.push_back(std::move(step));
    if (const auto* measure = node.as<Measure>()) known_sizes_.insert(measure->symbol->name);
  }

  void add_scratch(Step& step) {
    const int64_t alignment = workspace_alignment(options_);
    int64_t bytes = step.bodies_offset =
        (step.node->primitive->scratch_bytes(*step.node) + alignment - 1) / alignment * alignment;
    for (const Graph* body : step.node->primitive->bodies()) {
      Plan& inner = step.bodies.emplace_back(Planner(*body, known_sizes_, options_).run());
      assign_offsets(inner, alignment, Packing::disjoint);
      bytes = std::max(bytes, step.bodies_offset + inner.workspace_bytes);
    }
    if (bytes > 0) step.scratch = add_buffer({.kind = Buffer::Kind::workspace, .dtype = DType::u8, .bytes = bytes});
  }

  /// Carried outputs come last, and by way of the workspace if they are made of carried values.
  void deliver_outputs() {
    std::vector<std::pair<size_t, Place>> last;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Value value = graph_.outputs()[i];
      Place from = places_.at(value);
      if (!carried_.contains(outputs_[i].buffer)) {
        copy(value, from, outputs_[i], value.node->origins);
        continue;
      }
      if (from != outputs_[i] && carried_.contains(from.buffer)) {
        const Place aside = fresh(value.type());
        copy(value, std::exchange(from, aside), aside, value.node->origins);
      }
      last.emplace_back(i, from);
    }
    for (const auto& [i, from] : last) copy(graph_.outputs()[i], from, outputs_[i], graph_.outputs()[i].node->origins);
  }

  const Graph& graph_;
  const Options& options_;
  std::set<std::string>& known_sizes_;
  Plan plan_;
  std::vector<Place> outputs_;
  std::set<size_t> carried_;
  /// The carried buffer that each value is an update of.
  std::unordered_map<Value, size_t, ValueHash> updated_;
  /// Where a later node wants each value, which saves a copy if its producer can write there.
  std::unordered_map<Value, Place, ValueHash> destinations_;
  std::unordered_map<Value, Place, ValueHash> places_;
  std::unordered_map<Value, int64_t, ValueHash> reads_done_;
  /// For each buffer, by the values that it holds so far.
  std::vector<int64_t> reads_left_;
};

} // namespace

int64_t workspace_alignment(const Options& options) { return target_of(options).alignment; }

Plan plan(const Graph& graph, const std::vector<SymbolPtr>& sizes, const Options& options) {
  for (const Value output : graph.outputs()) {
    if (max_bytes(output.type()) > limits::workspace_bytes) {
      fail("an output is {}, above the limit of {} bytes; choose smaller sizes", to_string(output.type()),
           limits::workspace_bytes);
    }
  }
  std::set<std::string> known_sizes;
  for (const SymbolPtr& size : sizes) known_sizes.insert(size->name);
  Plan result = Planner(graph, known_sizes, options).run();
  const bool saves_memory = target_of(options).minimizes_ram;
  if (saves_memory) make_room_for_ports(result, graph);
  assign_offsets(result, workspace_alignment(options), saves_memory ? Packing::overlapping : Packing::disjoint);
  if (result.workspace_bytes > limits::workspace_bytes) {
    fail("the workspace would be {} bytes, and the limit is {}; choose smaller sizes", result.workspace_bytes,
         limits::workspace_bytes);
  }
  return result;
}

} // namespace ingot::translator
