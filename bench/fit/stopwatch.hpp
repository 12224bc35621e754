// What the programs that fit tuned numbers share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <limits>

#include "peak.hpp"

namespace ingot::bench {

class Stopwatch {
public:
  /// Reads the command line, whose only argument is the seconds to spend on each measurement.
  Stopwatch(int argc, char** argv) {
    char* end = nullptr;
    if (argc > 1) budget_ = std::strtod(argv[1], &end);
    if (argc > 2 || (end != nullptr && *end != '\0') || !(budget_ > 0)) {
      std::fprintf(stderr, "usage: %s [SECONDS for each measurement]\n", argv[0]);
      std::exit(2);
    }
  }

  /// The time of one call in the fastest of several rounds, since whatever else the machine does can only add to it.
  double seconds(const std::function<void()>& call) const {
    constexpr int rounds = 10;
    double best = std::numeric_limits<double>::infinity();
    for (long calls = 1, round = 0; round < rounds;) {
      const auto start = std::chrono::steady_clock::now();
      for (long i = 0; i < calls; ++i) call();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      if (elapsed.count() < budget_ / rounds / 2) {
        calls *= 2;
      } else {
        best = std::min(best, elapsed.count() / double(calls));
        ++round;
      }
    }
    return best;
  }

private:
  double budget_ = 0.2;
};

/// The commonest epilogue.
struct Relu {
  simd::Vec operator()(simd::Vec x) const { return simd::at_least(x, 0.0F); }
};

} // namespace ingot::bench
