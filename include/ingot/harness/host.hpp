// Internal: the program that serves a request (see protocol.hpp) on an operating system. It keeps to C's headers, since
// it is compiled anew for every model. It ends after one request, and so frees nothing.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingot/core/executor.hpp"
#include "ingot/core/workspace.hpp"
#include "ingot/harness/entry.hpp"
#include "ingot/harness/protocol.hpp"
#include "ingot/harness/system.hpp"

namespace ingot::harness {

inline void require(bool succeeded, const char* what) {
  if (succeeded) return;
  perror(what);
  exit(1);
}

template <class T> T* allocate(size_t count) {
  void* const memory = calloc(count + 1, sizeof(T));
  require(memory != nullptr, "allocating memory");
  return static_cast<T*>(memory);
}

inline void receive(FILE* request, void* to, size_t bytes) {
  require(fread(to, 1, bytes, request) == bytes, "reading the request");
}

inline void send(FILE* response, const void* from, size_t bytes) {
  require(fwrite(from, 1, bytes, response) == bytes, "writing the response");
}

[[noreturn]] inline void finish(FILE* response) {
  require(fclose(response) == 0, "writing the response");
  _Exit(0);
}

/// An argument's memory. It ends at a page that cannot be touched, so that any access past it is a crash.
struct Buffer {
  Argument argument;
  void* data;
  void* initial;

  static Buffer receive_from(FILE* request, bool has_later_blocks) {
    Buffer buffer{};
    receive(request, &buffer.argument, sizeof buffer.argument);
    const auto [role, bytes, alignment, offset, lengths] = buffer.argument;
    const auto span = size_t(detail::round_up(Index(bytes) + 1, page_bytes));
    void* const pages = map_guarded(span);
    require(pages != nullptr, "allocating a tensor");
    char* const end = static_cast<char*>(pages) + span;
    memset(pages, 0xFF, span);

    buffer.data = end - detail::round_up(Index(bytes), Index(alignment));
    buffer.initial = role == Role::state ? allocate<char>(bytes) : buffer.data;
    if (has_initial_bytes(role)) receive(request, buffer.initial, bytes);
    if (role == Role::input && !has_later_blocks) make_read_only(pages, span);
    return buffer;
  }

  void prepare() const {
    if (argument.role == Role::output) memset(data, 0xFF, argument.bytes);
    if (argument.role == Role::state) memcpy(data, initial, argument.bytes);
  }
};

/// A model with its arguments, for runs that all start from the same lengths of its caches.
struct RepeatedRun {
  Entry model;
  void* const* arguments;
  const Buffer* caches;

  void operator()() const {
    if (caches != nullptr) {
      const auto offset = size_t(caches->argument.lengths_offset);
      memcpy(at<char>(caches->data, offset), at<char>(caches->initial, offset), caches->argument.bytes - offset);
    }
    model(arguments);
  }
};

/// Adds up each layer's time, from the calls that a traced model makes between them.
struct LayerClock {
  double* spent = nullptr; ///< Null while switched off.
  double overhead = 0;
  double started = 0;
  int running = 0;

  __attribute__((noinline)) void enter(int layer) {
    const double time = now();
    spent[running] += time - started - overhead;
    running = layer;
    started = time;
  }
};

inline LayerClock layer_clock;

/// The best time of each layer.
inline double* measure_layers(RepeatedRun run_once, int count, double seconds) {
  double* const best = allocate<double>(count);
  LayerClock& clock = layer_clock;
  clock.spent = allocate<double>(count + 1);
  clock.overhead = 1;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const double start = now();
    const double elapsed = now() - start;
    if (elapsed < clock.overhead) clock.overhead = elapsed;
  }
  const double end = now() + seconds;
  for (int run = 0; run < 3 || now() < end; ++run) {
    memset(clock.spent, 0, count * sizeof(double));
    clock.running = count;
    run_once();
    for (int i = 0; i < count; ++i) {
      if (run == 0 || clock.spent[i] < best[i]) best[i] = clock.spent[i] > 0 ? clock.spent[i] : 0;
    }
  }
  return best;
}

inline void sort(double* times, size_t count) {
  qsort(times, count, sizeof(double), [](const void* a, const void* b) {
    const double difference = *static_cast<const double*>(a) - *static_cast<const double*>(b);
    return int(difference > 0) - int(difference < 0);
  });
}

/// Times batches of runs, each long enough that reading the clock does not count.
inline Latency measure(RepeatedRun run_once, double seconds) {
  constexpr int most_batches = 1000;
  constexpr int fewest_batches = 3;
  const auto time_batch = [&](uint64_t runs) {
    const double start = now();
    for (uint64_t run = 0; run < runs; ++run) run_once();
    return now() - start;
  };
  uint64_t runs = 1;
  while (time_batch(runs) < seconds / most_batches) runs *= 2;

  double* const times = allocate<double>(most_batches);
  int batches = 0;
  for (const double end = now() + seconds; batches < most_batches && (batches < fewest_batches || now() < end);) {
    times[batches++] = time_batch(runs) / double(runs);
  }
  sort(times, batches);
  const Latency latency{times[0], times[batches / 2], runs * batches, {}};
  free(times);
  return latency;
}

/// Times as many blocks as `affordable` runs allow. `reset` starts the stream anew.
template <class Reset> BlockTimes measure_blocks(RepeatedRun run_once, Reset reset, double affordable) {
  constexpr double most_blocks = 10'000;
  const double share = affordable / stream_passes;
  const auto count = size_t(share < 1 ? 1 : share < most_blocks ? share : most_blocks);
  double* const times = allocate<double>(count);
  for (int pass = 0; pass < stream_passes; ++pass) {
    reset();
    for (size_t block = 0; block < count; ++block) {
      const double start = now();
      run_once();
      const double time = now() - start;
      if (pass == 0 || time < times[block]) times[block] = time;
    }
  }
  sort(times, count);
  const BlockTimes result{times[count / 2], times[count - 1], count};
  free(times);
  return result;
}

/// `paths` names the request and the response.
inline void serve(const Entry* models, char** paths, Executor* executor) {
  FILE* const request_file = fopen(paths[0], "rb");
  FILE* const response = fopen(paths[1], "wb");
  require(request_file != nullptr && response != nullptr, "opening the request and the response");
  Request request;
  receive(request_file, &request, sizeof request);
  limit_time(unsigned(request.time_limit));
  const Entry model = models[request.model];

  Buffer* const buffers = allocate<Buffer>(request.argument_count);
  void** const arguments = allocate<void*>(request.argument_count);
  RepeatedRun repeated{model, arguments, nullptr};
  const void* workspace = nullptr;
  for (uint64_t i = 0; i < request.argument_count; ++i) {
    buffers[i] = Buffer::receive_from(request_file, request.later_blocks > 0);
    if (buffers[i].argument.lengths_offset >= 0) repeated.caches = &buffers[i];
    if (buffers[i].argument.role == Role::scratch) workspace = buffers[i].data;
    arguments[i] = buffers[i].argument.role == Role::executor ? executor : buffers[i].data;
  }

  const auto prepare = [&] {
    for (uint64_t i = 0; i < request.argument_count; ++i) buffers[i].prepare();
  };
  for (uint64_t run = 0; run < checked_runs + request.later_blocks; ++run) {
    const bool is_later = run >= checked_runs;
    if (!is_later) prepare();
    for (uint64_t i = 0; is_later && i < request.argument_count; ++i) {
      uint64_t bytes = 0;
      if (buffers[i].argument.role == Role::input) receive(request_file, &bytes, sizeof bytes);
      receive(request_file, buffers[i].data, bytes);
    }
    const int64_t status = model(arguments);
    send(response, &status, sizeof status);
    if (status != 0) {
      const char* const layer = request.notes_failures != 0 ? noted_layer(workspace, Status(status)) : nullptr;
      if (layer != nullptr) send(response, layer, strlen(layer));
      finish(response);
    }
    for (uint64_t i = 0; i < request.argument_count; ++i) {
      const Role role = buffers[i].argument.role;
      if (is_later ? role == Role::output : is_written_back(role))
        send(response, buffers[i].data, buffers[i].argument.bytes);
    }
  }
  if (request.seconds > 0) {
    Latency latency = measure(repeated, request.seconds);
    if (request.is_stream != 0)
      latency.blocks = measure_blocks(repeated, prepare, 2 * request.seconds / latency.median);
    send(response, &latency, sizeof latency);
    if (const int layers = int(request.layer_count)) {
      send(response, measure_layers(repeated, layers, request.seconds), layers * sizeof(double));
    }
  }
  finish(response);
}

} // namespace ingot::harness

extern "C" __attribute__((used)) inline void ingot_trace(int layer) {
  if (ingot::harness::layer_clock.spent != nullptr) ingot::harness::layer_clock.enter(layer);
}
