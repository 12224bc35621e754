// Keeps the history of a stream.
#ifndef INGOT_KERNELS_INDEXING_RING_HPP
#define INGOT_KERNELS_INDEXING_RING_HPP

#include "ingot/kernels/indexing/padding.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The slots of a ring that one run reads: `history` steps from `offset` on, and then the block.
struct RingWindow {
  Index offset;
  Index history;
  /// Slots that are this far apart stand for the same step.
  Index period;
};

namespace detail {

/// Fills the slots from `settled` on that lie before slot `start`, which holds the first step of the stream.
template <Padding Kind, class T, class Before>
INGOT_NOINLINE void pad_start(T* window, Index length, Index settled, Index start, Before before) {
  const Index width = extent<1>(before);
  for (Index slot = settled; slot < smaller(start, length); ++slot) {
    const Index distance = start - slot;
    const Index mirror = start + (Kind == Padding::edge ? 0 : Kind == Padding::reflect ? distance : distance - 1);
    const T* const source = Kind != Padding::constant && mirror < length
                                ? window + mirror * width
                                : before.data + larger(Index(extent<0>(before)) - distance, 0) * width;
    copy_run(window + slot * width, source, width);
  }
}

} // namespace detail

/// Puts `block` behind the history, unless its producer wrote it there. No run copies more than a block to wrap around.
///
/// The views are dense [steps, width]. At the start of a stream, the first `early` slots of the window precede its
/// first step. Those from `settled` on are padded: by mirroring, or with `before`, whose first step repeats.
template <Padding Kind, class Ring, class Block, class Before>
INGOT_INLINE void write_ring(Ring ring, RingWindow window, Block block, Before before, Index settled, Index early) {
  const Index width = extent<1>(ring);
  const Index first = window.offset + window.history;
  const Index end = first + extent<0>(block);
  if (block.data != ring.data + first * width)
    detail::copy_run(ring.data + first * width, block.data, Index(element_count(block)));
  if (early > settled)
    detail::pad_start<Kind>(ring.data + window.offset * width, end - window.offset, settled, early, before);
  const Index wrapped = detail::larger(first, window.period);
  if (end > wrapped)
    detail::copy_run(ring.data + (wrapped - window.period) * width, ring.data + wrapped * width,
                     (end - wrapped) * width);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
