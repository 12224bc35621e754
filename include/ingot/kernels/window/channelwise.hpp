// The loop of windowed layers that keep channels apart: pools, and depthwise convolutions of any shape.
#ifndef INGOT_KERNELS_WINDOW_CHANNELWISE_HPP
#define INGOT_KERNELS_WINDOW_CHANNELWISE_HPP

#include "ingot/kernels/dense/tiling.hpp"
#include "ingot/kernels/window/regions.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Folds each window with an operation that has these members, where `count` lanes from `channel` on are in use:
///   pixels_at_once               how many results are under way together
///   start(channel, count)        the first value of a result
///   at_tap(tap, channel, count)  a function from a result and an input to the next result
///   scale(taps)                  a function that finishes the result of that many taps
template <Index Work, class Threads, class In, class Operation, class Out, class Epilogue>
INGOT_INLINE void fold_windows(const Threads& threads, const Geometry& geometry, In in, Operation operation, Out out,
                               Epilogue epilogue) {
  if (element_count(out) == 0) return;
  constexpr int rows = Operation::pixels_at_once;
  constexpr Index parts = is_same<Threads, Serial> || Work < least_shared_work ? 1 : 8;
  share_out<Work>(threads, parts, [&](Index part) INGOT_INLINE_LAMBDA {
    for (Regions regions(geometry); regions.next();) {
      const Region region = *regions;
      const auto scale = operation.scale(region.tap_count());
      PixelCursor cursor(*regions, part, parts, rows);
      Pixel pixels[rows];
      while (const Index taken = cursor.take(pixels, rows)) {
        const float* inputs[rows];
        INGOT_UNROLL
        for (int row = 0; row < rows; ++row) inputs[row] = in.data + pixels[row < taken ? row : 0].input;

        simd::for_each_vector(extent<-1>(out), [&](Index channel, auto count) INGOT_INLINE_LAMBDA {
          simd::Vec results[rows];
          INGOT_UNROLL
          for (int row = 0; row < rows; ++row) results[row] = operation.start(channel, count);
          region.for_each_tap([&](Index input, Index tap) INGOT_INLINE_LAMBDA {
            const auto step = operation.at_tap(tap, channel, count);
            INGOT_UNROLL
            for (int row = 0; row < rows; ++row) {
              results[row] = step(results[row], simd::load(inputs[row] + input + channel, count));
            }
          });
          INGOT_UNROLL
          for (int row = 0; row < rows; ++row) {
            if (row >= taken) continue;
            simd::store(out.data + pixels[row].output + channel,
                        epilogue(scale(results[row]), pixels[row].row, channel, count), count);
          }
        });
      }
    }
  });
}

/// For operations whose result needs no finishing.
struct Unscaled {
  INGOT_INLINE static auto scale(Index /*taps*/) {
    return [](simd::Vec result) INGOT_INLINE_LAMBDA { return result; };
  }
};

/// The work of a layer that does one operation for each tap of each output, in a dense kernel's multiply-adds.
template <class W, class Out> constexpr Index channelwise_work() {
  return bounded_product<ElementCount<Out>, TapCount<W>, Fixed<2>>();
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
