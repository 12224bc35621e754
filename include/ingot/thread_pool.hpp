// Threads for `run`. No other header includes this one, so a program without it needs no thread library.
#pragma once

#include "ingot/core/suspend_macros.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "ingot/core/executor.hpp"

namespace ingot {

/// Any number of models may share a pool. One that finds it busy runs that layer on its own thread.
class ThreadPool {
public:
  /// `threads` counts the caller, which works too. An idle worker polls for `patience` before it sleeps, since waking
  /// it takes longer than many layers do.
  INGOT_ABI_TAG explicit ThreadPool(int threads, std::chrono::microseconds patience = std::chrono::milliseconds(1))
      : patience_(patience), shares_(threads > 1 ? threads : 1) {
    workers_.reserve(shares_.size() - 1);
    for (int worker = 1; worker < size(); ++worker) workers_.emplace_back([this, worker] { serve(worker); });
  }

  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  INGOT_ABI_TAG ~ThreadPool() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  INGOT_ABI_TAG int size() const { return int(shares_.size()); }

  INGOT_ABI_TAG Executor executor() {
    const auto run = [](void* pool, int count, Task task, void* argument) {
      static_cast<ThreadPool*>(pool)->run(count, task, argument);
    };
    return {run, this};
  }
  INGOT_ABI_TAG operator Executor() { return executor(); }

private:
  using Task = void (*)(void* argument, int index);

  /// The indices that one thread starts with. It gets the same part of each layer, which its cache may still hold.
  struct alignas(64) Share {
    std::atomic<int> next{0};
    int end = 0;
  };

  INGOT_ABI_TAG void run(int count, Task task, void* argument) {
    if (workers_.empty() || busy_.exchange(true)) {
      for (int index = 0; index < count; ++index) task(argument, index);
      return;
    }
    task_ = task;
    argument_ = argument;
    for (int thread = 0; thread < size(); ++thread) {
      shares_[thread].next.store(int(int64_t{count} * thread / size()), std::memory_order_relaxed);
      shares_[thread].end = int(int64_t{count} * (thread + 1) / size());
    }
    open_ = true;
    announce();
    work(0);
    // Every index is taken now, so only the workers that joined in matter: none that is slow to wake holds us up.
    open_ = false;
    for (unsigned polls = 1; helpers_ != 0; ++polls) {
      if (polls % polls_per_yield == 0) std::this_thread::yield();
    }
    busy_ = false;
  }

  /// Runs the thread's own share, then what is left of the others'.
  INGOT_ABI_TAG void work(int thread) {
    for (int turn = 0; turn < size(); ++turn) {
      Share& share = shares_[(thread + turn) % size()];
      for (int index = share.next++; index < share.end; index = share.next++) task_(argument_, index);
    }
  }

  INGOT_ABI_TAG void serve(int worker) {
    for (unsigned seen = 0;;) {
      seen = await_round_after(seen);
      if (stopping_) return;
      ++helpers_;
      if (open_) work(worker);
      --helpers_;
    }
  }

  INGOT_ABI_TAG void announce() {
    ++round_;
    if (sleepers_ == 0) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    wake_.notify_all();
  }

  INGOT_ABI_TAG unsigned await_round_after(unsigned seen) {
    const auto bedtime = std::chrono::steady_clock::now() + patience_;
    for (unsigned polls = 1; round_ == seen; ++polls) {
      if (polls % polls_per_yield != 0) continue;
      if (std::chrono::steady_clock::now() < bedtime) {
        std::this_thread::yield();
        continue;
      }
      std::unique_lock<std::mutex> lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, [&] { return round_ != seen; });
      --sleepers_;
    }
    return round_;
  }

  static constexpr unsigned polls_per_yield = 16384;

  std::chrono::microseconds patience_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  Task task_ = nullptr;
  void* argument_ = nullptr;

  std::atomic<bool> busy_{false};
  std::atomic<bool> open_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<unsigned> round_{0};
  alignas(64) std::atomic<int> helpers_{0};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
};

} // namespace ingot

#include "ingot/core/restore_macros.hpp"
