// Elementwise functions over broadcast, strided views.
#ifndef INGOT_KERNELS_MAP_HPP
#define INGOT_KERNELS_MAP_HPP

#include "ingot/core/convert.hpp"
#include "ingot/kernels/loops/cursor.hpp"
#include "ingot/simd/math.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The base of an elementwise function that can fail. `map` then returns the status that it leaves.
struct Fallible {
  Status status = Status::ok;
};

namespace scalar {

template <class T> T sigmoid(T x) { return T(1 / (1 + ::exp(-double(x)))); }
template <class T> T softplus(T x) { return T(max(double(x), 0.0) + ::log1p(::exp(-::fabs(double(x))))); }

} // namespace scalar

namespace detail {

template <class Operand> using VecFor = simd::Vec;

template <class Function, class... Operands>
auto takes_vectors(int) -> decltype(Function{}(VecFor<Operands>{}...), Fixed<1>{});
template <class Function, class... Operands> Fixed<0> takes_vectors(...);

Fixed<1> is_fallible(const Fallible*);
Fixed<0> is_fallible(const void*);

/// Whether an operand's neighbours in memory lie along the rows, so that it is best read in transposed squares.
template <class C>
inline constexpr bool is_transposed =
    is_fixed_at<typename C::RowStride, 1> && !is_fixed_at<typename C::ColumnStride, 0> &&
    !is_fixed_at<typename C::ColumnStride, 1> && !simd::is_short_stride<typename C::ColumnStride>;

/// Up to lanes x lanes elements of an operand, read row by row.
template <class C, bool Transposed = is_transposed<C>> struct Square {
  C corner;

  template <class Rows, class Columns> INGOT_INLINE Square(C at, Rows, Columns) : corner(at) {}
  template <class Columns> INGOT_INLINE simd::Vec row(Index i, Columns columns) const {
    return simd::load_strided(corner.element(i, 0), get<-1>(corner.strides), columns);
  }
};

template <class C> struct Square<C, true> {
  simd::Vec vectors[simd::lanes];

  template <class Rows, class Columns> INGOT_INLINE Square(C at, Rows rows, Columns columns) {
    INGOT_UNROLL
    for (Index i = 0; i < simd::lanes; ++i) vectors[i] = i < columns ? simd::load(at.element(0, i), rows) : 0.0F;
    simd::transpose(vectors);
  }
  template <class Columns> INGOT_INLINE simd::Vec row(Index i, Columns) const { return vectors[i]; }
};

template <class Function, class Rows, class Columns, class Out, class... In>
INGOT_INLINE void map_squares(Rows rows, Columns columns, Out out, In... in) {
  simd::for_each_vector(rows, [&](Index row, auto height) INGOT_INLINE_LAMBDA {
    simd::for_each_vector(columns, [&](Index column, auto width) INGOT_INLINE_LAMBDA {
      const auto write = [&](const auto&... squares) INGOT_INLINE_LAMBDA {
        for (Index i = 0; i < height; ++i) {
          const simd::Vec result = Function{}(squares.row(i, width)...);
          simd::store_strided(out.element(row + i, column), get<-1>(out.strides), result, width);
        }
      };
      write(Square<In>(in.template moved<-2>(row).template moved<-1>(column), height, width)...);
    });
  });
}

template <class C, Index Columns>
inline constexpr bool has_joined_rows =
    is_fixed_at<typename C::RowStride, Columns>&& is_fixed_at<typename C::ColumnStride, 1>;

/// An operand with short rows, read as one long row: either its rows follow each other, or they are all the same.
template <class C, Index Columns, bool Joined = has_joined_rows<C, Columns>> struct Ribbon {
  C start;

  INGOT_INLINE explicit Ribbon(C at) : start(at) {}
  template <class Count> INGOT_INLINE simd::Vec read(Index position, Index /*column*/, Count count) const {
    return simd::load(start.data + position, count);
  }
};

template <class C, Index Columns> struct Ribbon<C, Columns, false> {
  float repeated[Columns + simd::lanes];

  INGOT_INLINE explicit Ribbon(C at) {
    for (Index i = 0; i < Columns + simd::lanes; ++i) repeated[i] = float(*at.element(0, i % Columns));
  }
  template <class Count> INGOT_INLINE simd::Vec read(Index /*position*/, Index column, Count) const {
    return simd::load(repeated + column);
  }
};

template <class Rows, class Columns, class Out, class... In> constexpr bool suits_ribbons() {
  constexpr Index columns = bound_of<Columns>;
  return is_fixed<Columns> && columns % simd::lanes != 0 && columns < 2 * simd::lanes && bound_of<Rows> >= 32 &&
         has_joined_rows<Out, columns> &&
         ((has_joined_rows<In, columns> || is_fixed_at<typename In::RowStride, 0>)&&...);
}

template <class Function, class Rows, Index Columns, class Out, class... In>
INGOT_INLINE void map_ribbons(Rows rows, Fixed<Columns> columns, Out out, In... in) {
  const auto write = [&](const auto&... ribbons) INGOT_INLINE_LAMBDA {
    Index column = 0;
    simd::for_each_vector(rows * columns, [&](Index position, auto count) INGOT_INLINE_LAMBDA {
      simd::store(out.data + position, Function{}(ribbons.read(position, column, count)...), count);
      column += simd::lanes % Columns;
      if (column >= Columns) column -= Columns;
    });
  };
  write(Ribbon<In, Columns>(in)...);
}

template <class Stride>
inline constexpr bool loads_quickly = is_fixed_at<Stride, 0> || is_fixed_at<Stride, 1> || simd::is_short_stride<Stride>;

/// Rows of a few elements, such as colours or coordinates, are best computed column by column and then interleaved.
template <class Rows, class Columns, class Out, class... In> constexpr bool suits_columns() {
  return simd::is_short_stride<Columns> && bound_of<Rows> >= simd::lanes && is_same<typename Out::Element, float> &&
         has_joined_rows<Out, bound_of<Columns>> && (loads_quickly<typename In::RowStride> && ...);
}

template <class Function, class Rows, Index Columns, class Out, class... In>
INGOT_INLINE void map_columns(Rows rows, Fixed<Columns> columns, Out out, In... in) {
  simd::for_each_vector(rows, [&](Index row, auto count) INGOT_INLINE_LAMBDA {
    simd::Vec results[Columns];
    INGOT_UNROLL
    for (Index column = 0; column < Columns; ++column) {
      results[column] = Function{}(simd::load_strided(in.element(row, column), get<-2>(in.strides), count)...);
    }
    if constexpr (is_same<decltype(count), simd::Whole>) {
      simd::store_interleaved(out.element(row, 0), results);
    } else {
      for (Index column = 0; column < Columns; ++column)
        simd::store_strided(out.element(row, column), columns, results[column], count);
    }
  });
}

template <class Function, class Rows, class Columns, class Out, class... In>
INGOT_INLINE void map_vectors(Rows rows, Columns columns, Out out, In... in) {
  if constexpr (suits_ribbons<Rows, Columns, Out, In...>()) {
    map_ribbons<Function>(rows, columns, out, in...);
  } else if constexpr (suits_columns<Rows, Columns, Out, In...>()) {
    map_columns<Function>(rows, columns, out, in...);
  } else if constexpr (simd::lanes > 1 && (is_transposed<In> || ...)) {
    map_squares<Function>(rows, columns, out, in...);
  } else {
    for (Index row = 0; row < rows; ++row) {
      simd::for_each_vector(columns, [&](Index column, auto count) INGOT_INLINE_LAMBDA {
        const simd::Vec result = Function{}(simd::load_strided(in.element(row, column), get<-1>(in.strides), count)...);
        simd::store_strided(out.element(row, column), get<-1>(out.strides), result, count);
      });
    }
  }
}

template <class Function, class Rows, class Columns, class Out, class... In>
INGOT_INLINE void map_scalars(Function& function, Rows rows, Columns columns, Out out, In... in) {
  // A transposed operand is read in strips, narrow enough for their cache lines to last until the next row.
  const Index strip = (is_transposed<In> || ...) ? 32 : Index(columns);
  for (Index start = 0; start < columns; start += strip) {
    const Index end = smaller(start + strip, columns);
    for (Index row = 0; row < rows; ++row) {
      for (Index column = start; column < end; ++column)
        *out.element(row, column) = function(*in.element(row, column)...);
    }
  }
}

template <class Function, class Shape, class Out, class... In>
INGOT_INLINE Function map_cursors(Shape shape, Out out, In... in) {
  Function function{};
  const auto map_plane = [&](auto... planes) INGOT_INLINE_LAMBDA {
    if constexpr (decltype(takes_vectors<Function, In...>(0))::value == 1) {
      map_vectors<Function>(get<-2>(shape), get<-1>(shape), planes...);
    } else {
      map_scalars(function, get<-2>(shape), get<-1>(shape), planes...);
    }
  };
  for_each_position<0, Shape::rank - 2>(shape, map_plane, out, in...);
  return function;
}

template <class Function, class... Arguments> INGOT_NOINLINE Function map_out_of_line(Arguments... arguments) {
  return map_cursors<Function>(arguments...);
}

/// A call would cost more than the work on a few vectors.
template <class Size> inline constexpr bool is_tiny = simd::lanes > 1 && bound_of<Size> <= 2 * simd::lanes;

} // namespace detail

/// out[i...] = Function{}(in[i...]...). An input repeats along the leading axes that it lacks and along those of extent
/// Fixed<1>. `out` may be one of the inputs, but must not overlap them otherwise.
///
/// A function that takes simd::Vec runs on vectors, and every operand is converted from or to float as simd::load and
/// simd::store do. Any other gets single elements of the views' own types.
template <class Function, class T, class Shape, class Strides, class... Inputs>
INGOT_INLINE auto map(View<T, Shape, Strides> out, Inputs... in) {
  constexpr int rank = Shape::rank < 2 ? 2 : Shape::rank;
  const auto shape = detail::padded_shape(out, detail::IndicesBelow<rank>{});
  [[maybe_unused]] Function function;
  if constexpr (detail::is_tiny<decltype(element_count(out))>) {
    function = detail::map_cursors<Function>(shape, detail::cursor<rank>(out), detail::cursor<rank>(in)...);
  } else {
    function = detail::map_out_of_line<Function>(shape, detail::cursor<rank>(out), detail::cursor<rank>(in)...);
  }
  if constexpr (decltype(detail::is_fallible(&function))::value == 1) return function.status;
}

template <class Function, class... Views> INGOT_INLINE auto map(Serial, Views... views) {
  return map<Function>(views...);
}

template <class Function, class Out, class... Inputs> INGOT_INLINE auto map(OutOfLine, Out out, Inputs... in) {
  constexpr int rank = Out::rank < 2 ? 2 : Out::rank;
  [[maybe_unused]] Function function = detail::map_out_of_line<Function>(
      detail::padded_shape(out, detail::IndicesBelow<rank>{}), detail::cursor<rank>(out), detail::cursor<rank>(in)...);
  if constexpr (decltype(detail::is_fallible(&function))::value == 1) return function.status;
}

/// The same, shared among threads along the first axis. A function that can fail stays on the calling thread.
template <class Function, class Out, class... Inputs> auto map(const Executor& executor, Out out, Inputs... in) {
  if constexpr (Out::rank == 0 || decltype(detail::is_fallible(static_cast<Function*>(nullptr)))::value == 1) {
    return map<Function>(out, in...);
  } else {
    constexpr int rank = Out::rank < 2 ? 2 : Out::rank;
    constexpr int axis = rank - Out::rank;
    constexpr detail::IndicesBelow<rank> axes;
    const auto shape = detail::padded_shape(out, axes);
    const Index grain = detail::grain_for(out.shape.template product<1>());
    detail::for_each_piece(executor, extent<0>(out), grain, [&](Index start, Index count) {
      detail::map_out_of_line<Function>(detail::with_extent<axis>(shape, count, axes),
                                        detail::cursor<rank>(out).template moved<axis>(start),
                                        detail::cursor<rank>(in).template moved<axis>(start)...);
    });
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
