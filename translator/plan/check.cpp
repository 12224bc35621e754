#include "plan/check.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "ir/evaluator.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/copy.hpp"
#include "ops/indexing/ring.hpp"
#include "ops/indexing/view.hpp"
#include "ops/sizes.hpp"
#include "ops/source.hpp"
#include "plan/offsets.hpp"

namespace ingot::translator {
namespace {

/// The sizes that were tried do not go together, so a real run would have ended with a Status.
struct ImpossibleSizes {};

/// The numbers of a value's elements: consecutive for a new value, and listed for a view or a concatenation.
struct Numbers {
  int64_t first = 0;
  std::optional<Tensor> listed{};
  int64_t unread = 0;

  int64_t operator[](int64_t index) const { return listed ? listed->elements<int64_t>()[index] : first + index; }
};

constexpr int64_t garbage = 0;

class Replay {
public:
  Replay(const Graph& graph, const Plan& plan, double fraction) : graph_(graph), plan_(plan), fraction_(fraction) {
    for (const Carried& pair : graph.carried) carried_to_.emplace(pair.input, pair.output);
    for (size_t index = 0; index < plan.buffers.size(); ++index) {
      const Buffer& buffer = plan.buffers[index];
      ports_.try_emplace({buffer.kind, buffer.port}, index);
      if (buffer.kind == Buffer::Kind::workspace || buffer.has_room)
        cell_bytes_ = std::gcd(cell_bytes_, std::gcd(buffer.offset, byte_size(buffer.dtype)));
    }
    workspace_.resize(plan.workspace_bytes / cell_bytes_ + 1);
  }

  /// Tells whether any size was chosen.
  bool run() {
    try {
      for (size_t i = 0; i < graph_.inputs().size(); ++i) visit_input(i);
      for (const auto& node : graph_.nodes()) visit(*node);
      if (next_copies() != nullptr) refuse("has no node");
      for (size_t i = 0; i < graph_.outputs().size(); ++i)
        expect(port_place(Buffer::Kind::output, i, graph_.outputs()[i]), graph_.outputs()[i]);
    } catch (const ImpossibleSizes&) {
      return true;
    }
    return !bindings_.empty();
  }

private:
  [[noreturn]] void refuse(const std::string& fault) const {
    const std::string_view name =
        step_ < plan_.steps.size() ? plan_.steps[step_].node->primitive->name() : "the outputs";
    throw std::logic_error(text("the memory plan is wrong: step {} ({}) {}", step_, name, fault));
  }

  int64_t size(const Dim& dim) {
    for (const SymbolPtr& symbol : dim.named_symbols()) {
      bindings_.emplace(symbol->name,
                        symbol->lower + std::llround(fraction_ * static_cast<double>(symbol->upper - symbol->lower)));
    }
    return dim.evaluate(bindings_);
  }

  Ints sizes(const Shape& shape) {
    Ints result;
    for (const Dim& dim : shape) result.push_back(size(dim));
    return result;
  }

  // Memory

  /// Calls visit(index, position) for each element, with its row-major index and its position in the buffer.
  template <class Visit> void for_each(const Layout& layout, Visit visit) {
    Ints extents = sizes(layout.shape);
    Ints strides = sizes(layout.strides);
    if (std::any_of(extents.begin(), extents.end(), [](int64_t extent) { return extent <= 0; })) return;
    const int64_t run = extents.empty() ? 1 : std::exchange(extents.back(), 1);
    const int64_t step = strides.empty() ? 0 : strides.back();
    const int64_t offset = size(layout.offset);
    Ints position(extents.size());
    int64_t index = 0;
    do {
      const int64_t start = std::inner_product(position.begin(), position.end(), strides.begin(), offset);
      for (int64_t i = 0; i < run; ++i) visit(index++, start + i * step);
    } while (advance(position, extents));
  }

  /// What a buffer's elements hold. In the workspace an element may take several cells.
  struct Memory {
    int64_t* cells;
    int64_t count;
    int64_t width;
  };

  Memory memory(size_t index) {
    const Buffer& buffer = plan_.buffers.at(index);
    if (buffer.kind != Buffer::Kind::workspace && !buffer.has_room) {
      std::vector<int64_t>& cells = outside_[index];
      if (buffer.kind == Buffer::Kind::output && cells.empty())
        cells.resize(size(element_count(graph_.outputs().at(buffer.port).shape())));
      if (buffer.kind == Buffer::Kind::constant && cells.empty()) {
        cells.resize(buffer.constant.count());
        std::iota(cells.begin(), cells.end(), constants_.at(buffer.constant.bytes()));
      }
      return {cells.data(), std::ssize(cells), 1};
    }
    if (buffer.offset < 0 || buffer.offset + buffer.bytes > plan_.workspace_bytes ||
        buffer.offset % std::min<int64_t>(byte_size(buffer.dtype), 8) != 0) {
      refuse("has a buffer that is misaligned or outside the workspace");
    }
    return {&workspace_[buffer.offset / cell_bytes_], buffer.bytes / byte_size(buffer.dtype),
            byte_size(buffer.dtype) / cell_bytes_};
  }

  template <class Visit> void for_each_cell(const Place& place, Visit visit) {
    const Memory held = memory(place.buffer);
    for_each(place.layout, [&](int64_t index, int64_t position) {
      if (position < 0 || position >= held.count) refuse("leaves its buffer");
      for (int64_t part = 0; part < held.width; ++part) visit(index, held.cells[position * held.width + part]);
    });
  }

  void store(const Place& place, const Numbers& numbers) {
    for_each_cell(place, [&](int64_t index, int64_t& cell) { cell = numbers[index]; });
  }

  void write(const Place& place, const Numbers& numbers) {
    const Buffer::Kind kind = plan_.buffers[place.buffer].kind;
    if (kind == Buffer::Kind::input || kind == Buffer::Kind::constant) refuse("writes to an input or a constant");
    store(place, numbers);
  }

  void expect(const Place& place, const Numbers& numbers) {
    for_each_cell(place, [&](int64_t index, int64_t cell) {
      if (cell != numbers[index]) refuse("reads bytes that were overwritten, or never written");
    });
  }

  void expect(const Place& place, Value value) {
    const Buffer& buffer = plan_.buffers[place.buffer];
    if (buffer.dtype != value.dtype() || sizes(place.layout.shape) != sizes(value.shape()))
      refuse("sees a tensor of another type");
    const Tensor* constant = value.constant();
    // This spares numbering the weights.
    if (constant != nullptr && constant->bytes() == buffer.constant.bytes() &&
        place.layout == Layout::dense(value.shape()))
      return;
    expect(place, numbers_.at(value));
  }

  Place port_place(Buffer::Kind kind, size_t port, Value value) const {
    const auto found = ports_.find({kind, port});
    if (found == ports_.end()) refuse("lacks the buffer of an input or output");
    return {found->second, Layout::dense(value.shape())};
  }

  // The graph

  const Numbers& number(Value value) {
    const int64_t count = std::max<int64_t>(size(element_count(value.shape())), 0);
    return numbers_[value] = {.first = std::exchange(next_number_, next_number_ + count), .unread = value.uses()};
  }

  void visit_input(size_t port) {
    const Value value = graph_.inputs()[port];
    const Place place = carried_to_.contains(port) ? port_place(Buffer::Kind::output, carried_to_.at(port), value)
                                                   : port_place(Buffer::Kind::input, port, value);
    if (plan_.buffers[place.buffer].kind != Buffer::Kind::workspace && !plan_.buffers[place.buffer].has_room) {
      outside_[place.buffer].resize(std::max(memory(place.buffer).count, size(element_count(value.shape()))));
    }
    store(place, number(value));
  }

  void visit_view(Node& node) {
    std::vector<Tensor> operands;
    for (const Value input : node.inputs) {
      Numbers& numbers = numbers_.at(input);
      if (!numbers.listed) {
        const auto elements = numbers.listed.emplace(DType::i64, sizes(input.shape())).elements<int64_t>();
        std::iota(elements.begin(), elements.end(), numbers.first);
      }
      operands.push_back(*numbers.listed);
    }
    const Ints extents = sizes(node.types[0].shape);
    if (const auto* view = node.as<ViewPrimitive>()) {
      for_each(view->apply(Layout::dense(node.inputs[0].shape())).value(), [&](int64_t /*index*/, int64_t position) {
        if (position < 0 || position >= operands[0].count()) throw ImpossibleSizes{};
      });
    }
    numbers_[node.output()] = {.listed =
                                   evaluate(*node.primitive, operands, {{DType::i64, to_shape(extents)}}, bindings_)[0],
                               .unread = node.uses[0]};
  }

  void visit(Node& node) {
    if (node.as<Input>() != nullptr) return;
    if (const auto* constant = node.as<Constant>()) {
      // Constants that share their elements share their numbers.
      numbers_[node.output()].first =
          constants_.emplace(constant->tensor.bytes(), number(node.output()).first).first->second;
    } else if (node.as<ViewPrimitive>() != nullptr || node.as<Concat>() != nullptr) {
      visit_view(node);
    } else {
      const Step* step = next_copies();
      if (step == nullptr || step->node != &node) refuse("is out of order");
      play(*step, node);
      ++step_;
    }
    for (const Value input : node.inputs) {
      if (--numbers_.at(input).unread == 0) numbers_.erase(input);
    }
  }

  // The steps

  /// Plays the copies up to the next kernel, and gives that.
  const Step* next_copies() {
    for (; step_ < plan_.steps.size() && plan_.steps[step_].node->as<Copy>() != nullptr; ++step_) {
      const Step& step = plan_.steps[step_];
      Tensor moved(DType::i64, sizes(step.inputs[0].layout.shape));
      for_each_cell(step.inputs[0], [&](int64_t index, int64_t cell) { moved.elements<int64_t>()[index] = cell; });
      const Numbers numbers{.listed = moved};
      write(step.outputs[0], {.first = -moved.count() - 1});
      expect(step.inputs[0], numbers);
      write(step.outputs[0], numbers);
    }
    return step_ < plan_.steps.size() ? &plan_.steps[step_] : nullptr;
  }

  void spoil_scratch(const Step& step) {
    const Node& node = *step.node;
    int64_t needed = node.primitive->scratch_bytes(node);
    if (!step.bodies.empty() && step.bodies_offset < needed) refuse("puts its bodies over its scratch");
    for (const Plan& body : step.bodies) needed = std::max(needed, step.bodies_offset + body.workspace_bytes);
    if (needed == 0) return;
    if (!step.scratch || memory(*step.scratch).count < needed) refuse("has too little scratch");
    std::fill_n(memory(*step.scratch).cells, needed, garbage);
  }

  /// The ring keeps its numbers, except in the slots that take those of the block.
  void play_ring_write(const Step& step, Node& node, const RingWrite& ring_write) {
    for (size_t i = 1; i < node.inputs.size(); ++i) expect(step.inputs.at(i), node.inputs[i]);
    const Place& ring = step.outputs.at(0);
    const Place slots{ring.buffer, ring_write.slots_of(node, ring.layout)};
    const Numbers& block = numbers_.at(node.inputs[1]);
    write(slots, block);
    Tensor all(DType::i64, sizes(ring.layout.shape));
    const std::span<int64_t> elements = all.elements<int64_t>();
    std::iota(elements.begin(), elements.end(), numbers_.at(node.inputs[0]).first);
    for_each(slots.layout, [&](int64_t index, int64_t position) { elements[position] = block[index]; });
    expect(ring, numbers_[node.output()] = {.listed = all, .unread = node.uses[0]});
  }

  void play(const Step& step, Node& node) {
    if (const auto* ring_write = node.as<RingWrite>()) return play_ring_write(step, node, *ring_write);
    if (const auto* check = node.as<Check>()) {
      const int64_t excess = size(check->left) - size(check->right);
      if (excess < 0 || (excess > 0 && check->relation == Check::Relation::equal)) throw ImpossibleSizes{};
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) expect(step.inputs.at(i), node.inputs[i]);
    for (const Value output : node.outputs()) write(step.outputs.at(output.index), number(output));
    spoil_scratch(step);
    for (const Value output : node.outputs()) expect(step.outputs[output.index], output);
    // A kernel may read any input until its last write.
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<size_t> output = node.primitive->overwriting_output(node, i);
      const bool in_place = output && step.inputs[i] == step.outputs.at(*output);
      if (!in_place && !may_overlap(plan_, step, i)) expect(step.inputs[i], node.inputs[i]);
    }
  }

  const Graph& graph_;
  const Plan& plan_;
  double fraction_;
  Bindings bindings_;
  size_t step_ = 0;
  int64_t next_number_ = garbage + 1;
  int64_t cell_bytes_ = 8;
  std::map<std::pair<Buffer::Kind, size_t>, size_t> ports_;
  std::map<size_t, size_t> carried_to_;
  std::vector<int64_t> workspace_;
  std::map<size_t, std::vector<int64_t>> outside_;
  std::map<const std::byte*, int64_t> constants_;
  std::unordered_map<Value, Numbers, ValueHash> numbers_;
};

} // namespace

void check_plan(const Graph& graph, const Plan& plan) {
  if (Replay(graph, plan, 1).run()) {
    Replay(graph, plan, 0.5).run();
    Replay(graph, plan, 0).run();
  }
  for (const Step& step : plan.steps) {
    const std::vector<Graph*> bodies = step.node->primitive->bodies();
    for (size_t i = 0; i < bodies.size(); ++i) check_plan(*bodies[i], step.bodies.at(i));
  }
}

} // namespace ingot::translator
