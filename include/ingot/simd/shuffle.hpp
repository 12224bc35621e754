// Loads and stores of a few interleaved sequences, through shuffles that are known at compile time.
#ifndef INGOT_SIMD_SHUFFLE_HPP
#define INGOT_SIMD_SHUFFLE_HPP

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// Whether whole vectors and shuffles beat fetching elements this far apart one by one.
template <class Stride>
inline constexpr bool is_short_stride = lanes > 1 && is_fixed<Stride>&& bound_of<Stride> >= 2 && bound_of<Stride> <= 4;

/// Lane i is element Source::at(i) of the vectors laid end to end. `picked` has those from the vectors before Next.
template <class Source, int Next = 1, int Count, int... Lane>
INGOT_INLINE Vec pick(const Vec (&from)[Count], Vec picked, [[maybe_unused]] detail::Indices<Lane...> all) {
  if constexpr (Next == Count) {
    return picked;
  } else {
    constexpr int width = lanes;
    return pick<Source, Next + 1>(from,
                                  native::shuffle<(Source::at(Lane) / width == Next ? width + Source::at(Lane) % width
                                                   : Next == 1                      ? Source::at(Lane) % width
                                                               : Lane)...>(picked.raw, from[Next].raw),
                                  all);
  }
}

/// The last of the loads starts early, so that nothing after the last wanted element is read.
template <int Stride> struct EveryNth {
  static constexpr int overlap = Stride - 1;
  static constexpr int at(int lane) {
    return lane * Stride + (lane * Stride >= (Stride - 1) * int{lanes} ? overlap : 0);
  }
};

/// from[0], from[Stride], from[2 * Stride] and so on.
template <int Stride> INGOT_INLINE Vec load_every(const float* from) {
  Vec parts[Stride];
  INGOT_UNROLL
  for (int i = 0; i < Stride; ++i)
    parts[i] = load(from + i * lanes - (i == Stride - 1 ? EveryNth<Stride>::overlap : 0));
  return pick<EveryNth<Stride>>(parts, parts[0], detail::IndicesBelow<lanes>{});
}

/// The sums of neighbouring lanes: those of `a`, and then those of `b`.
template <int... Lane> INGOT_INLINE Vec add_neighbours(Vec a, Vec b, detail::Indices<Lane...> /*all*/) {
  return Vec(native::shuffle<2 * Lane...>(a.raw, b.raw)) + Vec(native::shuffle<2 * Lane + 1 ...>(a.raw, b.raw));
}

/// Lane i is sum_lanes(vector(first + i)), at a fraction of the cost.
template <Index Count = lanes, class Vector> INGOT_INLINE Vec sum_lanes_of_each(Vector vector, Index first = 0) {
  if constexpr (Count == 1) {
    return vector(first);
  } else {
    const Vec low = sum_lanes_of_each<Count / 2>(vector, first);
    return add_neighbours(low, sum_lanes_of_each<Count / 2>(vector, first + Count / 2), detail::IndicesBelow<lanes>{});
  }
}

template <int Count, int Part> struct Interleaved {
  static constexpr int at(int lane) {
    return int((Part * lanes + lane) % Count * lanes + (Part * lanes + lane) / Count);
  }
};

/// Stores the first lane of each vector, then the second of each, and so on.
template <int Part = 0, int Count> INGOT_INLINE void store_interleaved(float* to, const Vec (&vectors)[Count]) {
  store(to + Part * lanes, pick<Interleaved<Count, Part>>(vectors, vectors[0], detail::IndicesBelow<lanes>{}));
  if constexpr (Part + 1 < Count) store_interleaved<Part + 1>(to, vectors);
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
