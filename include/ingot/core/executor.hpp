// The caller's threads, of which the kernels know nothing else.
#pragma once

#include "ingot/core/config.hpp"

namespace ingot {
namespace shared_types {

/// Runs everything on the calling thread, at no cost.
struct Serial {};

/// The caller's threads. `run` must call task(argument, i) once for each i in [0, count), on any
/// threads and in any order, and return when all calls have.
struct Executor {
  void (*run)(void* context, int count, void (*task)(void* argument, int index), void* argument);
  void* context;
};

} // namespace shared_types
} // namespace ingot
