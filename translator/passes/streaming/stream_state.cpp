#include "passes/streaming/stream_state.hpp"

#include <algorithm>
#include <cstring>

#include "ir/lineage.hpp"
#include "ir/ports.hpp"
#include "ops/indexing/view.hpp"
#include "ops/sizes.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// A constant that no training changes.
const Tensor* untrained(Value x) { return x.constant() != nullptr && lineage_of(x) == 0 ? x.constant() : nullptr; }

/// Whether `x` is what a state holds after a reset.
bool has_only_zero_bits(Value x) {
  const Tensor* known = untrained(behind_views(x));
  return known != nullptr && bytes_of(*known).find_first_not_of('\0') == std::string_view::npos;
}

/// The first step alone, if all are the same.
Value without_repeats(Value steps) {
  const Tensor* known = untrained(steps);
  if (known == nullptr) return steps;
  const int64_t step_bytes = known->byte_count() / known->sizes()[0];
  const bool repeats = std::memcmp(known->bytes(), known->bytes() + step_bytes, known->byte_count() - step_bytes) == 0;
  return repeats ? slice(steps, 0, 0, 1) : steps;
}

} // namespace

StreamState::StreamState(Model& model, Dim ticks, int64_t most_steps)
    : model_(model), graph_(*model.graph), ticks_(std::move(ticks)),
      // Counted in steps, it must fit the Index of a 32-bit processor.
      most_ticks_(std::max<int64_t>((int64_t{1} << 30) / most_steps, 1)) {}

size_t StreamState::add_state(const std::string& stem, const Type& type) {
  Port port{"", type};
  port.is_internal = true;
  const auto is_taken = [&](const std::vector<Port>& ports) {
    return std::ranges::count(ports, port.name, &Port::name);
  };
  do {
    port.name = text("{}_{}", stem, state_counts_[stem]++);
  } while (is_taken(model_.inputs) > 0 || is_taken(model_.outputs) > 0);
  return add_input(model_, std::move(port));
}

Dim StreamState::elapsed() {
  if (!counters_.contains(0)) {
    const Dim count = Dim::named(graph_.fresh_size_name("elapsed"), 0, most_ticks_);
    counters_[0] = {count, min(count + ticks_, most_ticks_)};
  }
  return counters_[0].value;
}

Dim StreamState::elapsed_modulo(int64_t modulus) {
  if (modulus == 1) return 0;
  if (!counters_.contains(modulus)) {
    const Dim count = Dim::named(graph_.fresh_size_name("tick"), 0, modulus - 1);
    counters_[modulus] = {count, count + ticks_ - floor_div(count + ticks_, modulus) * modulus};
  }
  return counters_[modulus].value;
}

Dim StreamState::remaining(int64_t count, const Dim& steps) {
  if (count <= 0) return 0;
  if (count > most_ticks_ * per_tick(steps)) fail("it waits for {} steps, which is more than can be counted", count);
  warm_up_ = std::max(warm_up_, ceil_div(count, per_tick(steps)).value());
  return max(count - elapsed() * per_tick(steps), 0);
}

RingWrite StreamState::place_in_ring(Type& type, int64_t history) {
  const Dim steps = type.shape[0];
  const int64_t tick = per_tick(steps);
  const int64_t positions = history == 0 ? 1 : ceil_div(history, tick).value() + ticks_.upper();
  type.shape[0] = (positions - 1) * tick + history + steps.upper();
  RingWrite write;
  write.offset = elapsed_modulo(positions) * tick;
  write.history = history;
  write.period = history == 0 ? steps.upper() : positions * tick;
  return write;
}

Value StreamState::with_history(Value block, int64_t history, const Prelude& prelude) {
  const Dim steps = block.dim(0);
  Type type = block.type();
  RingWrite write = place_in_ring(type, history);
  const size_t state = add_state("history", type);
  model_.inputs[state].is_history = true;
  write.padding = prelude.padding;
  write.holds_block = !prelude.is_cut;
  write.early = remaining(history + prelude.start, steps);
  const Value before = without_repeats(prelude.steps);
  // A constant reaches the history with the first run, unless it is there already. Mirroring is repeated in each run,
  // since the steps that it copies may be yet to come.
  if (prelude.padding == Padding::constant)
    write.settled = has_only_zero_bits(before) ? Dim(history) : min(elapsed(), 1) * history;
  if (write.early.upper() <= write.settled.lower()) write.early = write.settled = 0;

  const Value ring = graph_.add(write, {graph_.inputs()[state], block, before})[0];
  carry(model_, state, ring);
  return slice(ring, 0, write.offset, history + steps);
}

std::pair<Value, size_t> StreamState::recall(Value initial, const std::string& stem) {
  const size_t state = add_state(stem, initial.type());
  const Value kept = graph_.inputs()[state];
  if (has_only_zero_bits(initial)) return {kept, state};
  return {where(size_scalar(graph_, min(elapsed(), 1), DType::boolean), kept, initial), state};
}

void StreamState::keep(size_t position, Value next) { carry(model_, position, next); }

void StreamState::finish() {
  if (counters_.empty()) return;
  graph_.current_origins.clear();
  const auto work = std::ssize(graph_.nodes());
  const size_t state = add_state("clock", {DType::i64, {std::ssize(counters_)}});
  std::vector<Dim> next;
  for (const auto& [modulus, counter] : counters_) {
    const Value stored = reshape(slice(graph_.inputs()[state], 0, std::ssize(next), 1), {});
    graph_.add(Measure(counter.value.named_symbols()[0], Status::state_mismatch), {stored});
    next.push_back(counter.next);
  }
  std::vector<Node*> order;
  for (const auto& node : graph_.nodes()) order.push_back(node.get());
  std::ranges::rotate(order, order.begin() + work);
  reorder(graph_, order);
  carry(model_, state, sizes_vector(graph_, next));
}

} // namespace ingot::translator
