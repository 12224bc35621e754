// Internal: how `ingot run`, `verify` and `bench` talk to the programs that they build.
//
// The request file holds a Request, and for each parameter of the model's C function an Argument, followed by its
// bytes if it has initial ones. The response file holds, for each of two runs, the status as an int64_t and the bytes
// of each argument that is written back. For each later block of a stream, the request has the size and the bytes of
// each input, or a size of zero to keep it, and the response has the status and the outputs.
// If asked for, a Latency follows, and then each layer's time as a double.
// After a status other than ok, the host sends only the description of the layer that it came from, if there is one.
// A board sends a BoardUsage instead, and each layer's ticks as a uint64_t.
#pragma once

#include <stdint.h>

namespace ingot::harness {

struct Request {
  uint64_t model;
  uint64_t argument_count;
  double seconds;          ///< How long to measure for; zero for not at all.
  uint64_t layer_count;    ///< Of a model that calls ingot_trace, and otherwise zero.
  uint64_t time_limit;     ///< In seconds; zero for none.
  uint64_t notes_failures; ///< Whether a layer that fails leaves word in the workspace.
  uint64_t later_blocks;
  uint64_t is_stream;
};

enum class Role : uint64_t {
  input,    ///< Read-only.
  output,   ///< Filled with 0xFF before each run, and written back.
  scratch,  ///< Filled with 0xFF before the first run.
  state,    ///< Set to its initial bytes before each run, and written back.
  executor, ///< Has no bytes: the program supplies its threads.
};

constexpr bool has_initial_bytes(Role role) { return role == Role::input || role == Role::state; }
constexpr bool is_written_back(Role role) { return role == Role::output || role == Role::state; }

struct Argument {
  Role role;
  uint64_t bytes;
  uint64_t alignment;
  /// On a board, an input or output with room in the workspace lies there.
  int64_t workspace_offset = -1;
  /// Of a state: from here on it holds the lengths of its caches, which would run full while the model is timed.
  int64_t lengths_offset = -1;
};

/// How a program ends that passes its time limit, on a system without signals.
constexpr unsigned out_of_time_status = 142;

constexpr int checked_runs = 2;

constexpr int stream_passes = 5;

/// In seconds, over the first blocks after a reset. Each is taken at its best pass, which leaves out interruptions.
struct BlockTimes {
  double median;
  double worst;
  uint64_t count;
};

/// In seconds for one run.
struct Latency {
  double best;
  double median;
  uint64_t runs;
  BlockTimes blocks;
};

/// A board's two counters. The coarse one counts hundredths of a second, or else the overflows of the fine one.
struct Ticks {
  uint32_t fine;
  uint32_t coarse;
};

struct BoardUsage {
  Ticks ticks;
  uint32_t stack_bytes;
  uint32_t flash_bytes;
  uint32_t static_bytes;
};

} // namespace ingot::harness
