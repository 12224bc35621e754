// What the kernels that work along some axes of a tensor share: reductions, softmax and the normalisations.
//
// They all take views laid out as [kept..., reduced..., inner]. A slice is the set of elements that differ only in the
// reduced axes. If `inner` is Fixed<1>, a vector holds neighbours within one slice; if not, one element each of
// neighbouring slices. So the caller chooses, by ordering the axes, which way the vectors run.
#ifndef INGOT_KERNELS_LOOPS_REDUCTION_AXES_HPP
#define INGOT_KERNELS_LOOPS_REDUCTION_AXES_HPP

#include "ingot/core/arithmetic.hpp"
#include "ingot/kernels/loops/cursor.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

// Ways to reduce a slice. `term` is applied to every element and `combine` to pairs; both take vectors or single
// elements.

struct Sum {
  template <class T> static constexpr T identity() { return T(0); }
  template <class T> INGOT_INLINE static T term(T x) { return x; }
  template <class T> INGOT_INLINE static T combine(T a, T b) { return scalar::add(a, b); }
  INGOT_INLINE static simd::Vec combine(simd::Vec a, simd::Vec b) { return a + b; }
};

/// Integers are divided towards zero.
struct Mean : Sum {};

struct SumOfSquares : Sum {
  template <class T> INGOT_INLINE static T term(T x) { return scalar::multiply(x, x); }
  INGOT_INLINE static simd::Vec term(simd::Vec x) { return x * x; }
};

struct Product {
  template <class T> static constexpr T identity() { return T(1); }
  template <class T> INGOT_INLINE static T term(T x) { return x; }
  template <class T> INGOT_INLINE static T combine(T a, T b) { return scalar::multiply(a, b); }
  INGOT_INLINE static simd::Vec combine(simd::Vec a, simd::Vec b) { return a * b; }
};

struct Maximum {
  template <class T> static constexpr T identity() { return scalar::lowest<T>(); }
  template <class T> INGOT_INLINE static T term(T x) { return x; }
  template <class T> INGOT_INLINE static T combine(T a, T b) { return scalar::max(a, b); }
  INGOT_INLINE static simd::Vec combine(simd::Vec a, simd::Vec b) { return simd::max(a, b); }
};

struct Minimum {
  template <class T> static constexpr T identity() { return scalar::highest<T>(); }
  template <class T> INGOT_INLINE static T term(T x) { return x; }
  template <class T> INGOT_INLINE static T combine(T a, T b) { return scalar::min(a, b); }
  INGOT_INLINE static simd::Vec combine(simd::Vec a, simd::Vec b) { return simd::min(a, b); }
};

namespace detail {

/// One vector's worth of an operand.
template <class T, class Stride, class Count> struct Run {
  T* data;
  Stride stride;
  Count count;

  INGOT_INLINE simd::Vec load() const { return simd::load_strided(data, stride, count); }
  INGOT_INLINE void store(simd::Vec x) const { simd::store_strided(data, stride, x, count); }
};

template <class T, class Stride, class Count>
INGOT_INLINE Run<T, Stride, Count> run(T* data, Stride stride, Count count) {
  return {data, stride, count};
}

/// The slice, or the `width` neighbouring slices, that one vector works on.
template <int Kept, class Shape, class Width> struct Slices {
  static constexpr bool one_per_lane = !is_fixed_at<decltype(get<-1>(*static_cast<const Shape*>(nullptr))), 1>;

  Shape shape;
  Width width;

  INGOT_INLINE auto length() const {
    return with_extent<Shape::rank - 1>(shape, Fixed<1>{}, IndicesBelow<Shape::rank>{}).template product<Kept>();
  }

  /// Calls body(runs...) for each vector along the slices, with one Run for each cursor.
  template <class Body, class... Cursors> INGOT_INLINE void visit(Body body, Cursors... starts) const {
    const auto visit_row = [&](Cursors... at) INGOT_INLINE_LAMBDA {
      if constexpr (one_per_lane) {
        for (Index i = 0; i < get<-2>(shape); ++i) body(run(at.element(i, 0), get<-1>(at.strides), width)...);
      } else {
        simd::for_each_vector(get<-2>(shape), [&](Index i, auto count) INGOT_INLINE_LAMBDA {
          body(run(at.element(i, 0), get<-2>(at.strides), count)...);
        });
      }
    };
    for_each_position<Kept, Shape::rank - 2>(shape, visit_row, starts...);
  }

  /// Combines what term(runs...) gives along the slices. Every lane gets the result of its slice.
  template <class Fold, class Term, class... Cursors> INGOT_INLINE simd::Vec fold(Term term, Cursors... starts) const {
    // Partial results take turns, so that no step waits for the one before.
    constexpr Index longest = bound_of<decltype(length())>;
    constexpr bool is_long = simd::lanes > 1 && longest > (one_per_lane ? 4 : 4 * simd::lanes);
    const simd::Vec identity = Fold::template identity<float>();
    simd::Vec oldest = identity, older = identity, newer = identity, newest = identity;
    const auto step = [&](auto first, auto... others) INGOT_INLINE_LAMBDA {
      simd::Vec next = term(first, others...);
      if constexpr (!one_per_lane) next = simd::keep_first(next, first.count, identity);
      next = Fold::combine(is_long ? oldest : newest, next);
      oldest = older;
      older = newer;
      newer = newest;
      newest = next;
    };
    visit(step, starts...);

    if constexpr (is_long) newest = Fold::combine(Fold::combine(oldest, older), Fold::combine(newer, newest));
    if constexpr (one_per_lane) {
      return newest;
    } else {
      return simd::fold_lanes(newest, [](simd::Vec a, simd::Vec b) INGOT_INLINE_LAMBDA { return Fold::combine(a, b); });
    }
  }
};

/// Calls body(slices, starts...) until all slices are covered.
template <int Kept, class Shape, class Body, class... Cursors>
INGOT_INLINE void for_each_slice(const Shape& shape, Body body, Cursors... cursors) {
  static_assert(Kept <= Shape::rank - 2, "the views need at least one reduced axis, and an inner one");
  const auto along_inner = [&](Cursors... at) INGOT_INLINE_LAMBDA {
    simd::for_each_vector(get<-1>(shape), [&](Index i, auto width) INGOT_INLINE_LAMBDA {
      body(Slices<Kept, Shape, decltype(width)>{shape, width}, at.template moved<-1>(i)...);
    });
  };
  for_each_position<0, Kept>(shape, along_inner, cursors...);
}

/// Calls body(shape, cursors...) on pieces of the first axis, if that is a kept one and there are threads.
template <int Kept, class Threads, class Shape, class Body, class... Cursors>
INGOT_INLINE void share_slices([[maybe_unused]] const Threads& threads, Shape shape, Body body, Cursors... cursors) {
  if constexpr (Kept == 0) {
    body(shape, cursors...);
  } else {
    for_each_piece(threads, get<0>(shape), grain_for(shape.template product<1>()), [&](Index start, auto count) {
      body(with_extent<0>(shape, count, IndicesBelow<Shape::rank>{}), cursors.template moved<0>(start)...);
    });
  }
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
