// How much work is worth a thread. The kernels cut their tasks by these numbers, and the translator gives threads only
// to layers that could use them. Work is counted in the float multiply-adds of a dense kernel.
#ifndef INGOT_CORE_TASK_SIZE_HPP
#define INGOT_CORE_TASK_SIZE_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The least work that pays for handing it to another thread.
inline constexpr Index task_work = 100'000;

/// A dense kernel with less work than this is over before other threads could join in.
inline constexpr Index least_shared_work = 4 * task_work;

/// The work that one element counts for, in a kernel that waits for memory.
inline constexpr Index element_work = 6;

/// The elements in one task of such a kernel: a round number, so that tasks in a flat tensor start on cache lines.
inline constexpr Index task_elements = task_work / element_work / 1024 * 1024;

/// How many items of `elements` each make one such task.
constexpr Index grain_for(Index elements) { return ceil_div(task_elements, larger(elements, 1)); }

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
