// The state that streaming adds to a model: histories, the states of recurrences, and the counters behind them.
#pragma once

#include "ir/model.hpp"
#include "ops/indexing/ring.hpp"

namespace ingot::translator {

/// What precedes the first step of a stream.
struct Prelude {
  /// How many steps of the blocks pass before that one.
  int64_t start = 0;
  /// The last steps before it, with time as the first axis. The first of them repeats.
  Value steps;
  Padding padding = Padding::constant;
  /// Whether another reader of the block needs what it has before `start`.
  bool is_cut = false;
};

/// Time is counted in ticks, in each of which every tensor has a fixed number of steps.
class StreamState {
public:
  /// A run lasts `ticks`, and no tensor has more than `most_steps` in one.
  StreamState(Model& model, Dim ticks, int64_t most_steps);

  /// The ticks after which no run deals with the start of a stream any more.
  int64_t warm_up() const { return warm_up_; }
  const Dim& ticks() const { return ticks_; }
  /// How many of the first `count` steps of a stream with `steps` in each run are still to come when this run begins.
  Dim remaining(int64_t count, const Dim& steps);

  /// Turns the type of a block, whose first axis is time, into that of its ring, and says where this run's window is.
  RingWrite place_in_ring(Type& type, int64_t history);
  /// `block`, whose first axis is time, behind the `history` steps that came before it.
  Value with_history(Value block, int64_t history, const Prelude& prelude);

  /// Adds a state, and gives what the last run kept in it, or `initial` in the first run. The position is for keep().
  std::pair<Value, size_t> recall(Value initial, const std::string& stem);
  void keep(size_t position, Value next);

  /// Adds the counters, and puts their reading before all other work.
  void finish();

private:
  struct Counter {
    Dim value;
    Dim next;
  };

  size_t add_state(const std::string& stem, const Type& type);
  /// The ticks before this run. It stops counting long after every stream has started.
  Dim elapsed();
  Dim elapsed_modulo(int64_t modulus);
  int64_t per_tick(const Dim& steps) const { return floor_div(steps, ticks_).value(); }

  Model& model_;
  Graph& graph_;
  Dim ticks_;
  int64_t most_ticks_;
  int64_t warm_up_ = 0;
  /// By modulus, with 0 for elapsed().
  std::map<int64_t, Counter> counters_;
  std::map<std::string, int> state_counts_;
};

} // namespace ingot::translator
