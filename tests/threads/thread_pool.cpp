#include "ingot/thread_pool.hpp"
#include "ingot/core/parallel_for.hpp"

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

using namespace std::chrono_literals;
using ingot::Index;
using ingot::ThreadPool;
using ingot::detail::parallel_for;

namespace {

/// The counters are plain, so that the thread sanitizer checks the pool's ordering too.
bool visits_each_index_once(ThreadPool& pool, Index count) {
  std::vector<int> visits(count);
  parallel_for(pool.executor(), count, [&](Index i) { ++visits[i]; });
  return std::all_of(visits.begin(), visits.end(), [](int times) { return times == 1; });
}

} // namespace

TEST_CASE("a pool runs each index once, whether its workers poll or sleep") {
  ThreadPool pool(GENERATE(0, 1, 2, 5), GENERATE(0us, 1000us));
  for (Index count = 0; count < 200; ++count) REQUIRE(visits_each_index_once(pool, count));
}

TEST_CASE("a sleeping worker wakes and takes part") {
  ThreadPool pool(2, 0us);
  std::this_thread::sleep_for(20ms);
  std::atomic<int> arrived = 0;
  std::thread::id threads[2];
  parallel_for(pool.executor(), 2, [&](Index i) {
    threads[i] = std::this_thread::get_id();
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
  CHECK(threads[0] != threads[1]);
}

TEST_CASE("several callers share a pool") {
  ThreadPool pool(3);
  std::atomic<int> failures = 0;
  const auto call = [&] {
    for (int round = 0; round < 500; ++round) failures += !visits_each_index_once(pool, 17);
  };
  std::thread other(call);
  call();
  other.join();
  CHECK(failures == 0);
}

TEST_CASE("a task may use the pool that runs it") {
  ThreadPool pool(2);
  std::atomic<int> failures = 0;
  parallel_for(pool.executor(), 8, [&](Index) { failures += !visits_each_index_once(pool, 5); });
  CHECK(failures == 0);
}
