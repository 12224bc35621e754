// Elementwise work that a kernel applies to its results while they are still in registers.
//
// The kernel sees its output as a matrix: rows are positions (all leading axes, flattened), columns are channels. It
// calls epilogue(results, row, column, count) on `count` neighbouring columns of one row, and stores what comes back.
#ifndef INGOT_KERNELS_DENSE_EPILOGUE_HPP
#define INGOT_KERNELS_DENSE_EPILOGUE_HPP

#include "ingot/kernels/loops/cursor.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

struct NoEpilogue {
  template <class Count> INGOT_INLINE simd::Vec operator()(simd::Vec results, Index, Index, Count) const {
    return results;
  }
  template <class Count> INGOT_INLINE simd::Vec along_rows(simd::Vec results, Index, Index, Count) const {
    return results;
  }
};

namespace detail {

/// A function with many constants declares `is_costly`, so that a kernel keeps it apart from its own inner loop.
template <class Function, class = void> inline constexpr bool is_costly = false;
template <class Function>
inline constexpr bool is_costly<Function, decltype(void(Function::is_costly))> = Function::is_costly;

template <int I, class Matrix> struct EpilogueOperand {
  Matrix matrix;

  template <int Axis, class Count> INGOT_INLINE simd::Vec read(Index row, Index column, Count count) const {
    const auto at = cursor<2>(matrix);
    return simd::load_strided(at.element(row, column), get<Axis>(at.strides), count);
  }
};

template <class Function, class Positions, class... Matrices> struct Epilogue;
template <class Function, int... I, class... Matrices>
struct Epilogue<Function, Indices<I...>, Matrices...> : EpilogueOperand<I, Matrices>... {
  static constexpr bool is_costly = detail::is_costly<Function>;

  /// `count` is simd::Whole for a full vector; no operand is read beyond it.
  template <class Count>
  INGOT_INLINE simd::Vec operator()(simd::Vec results, [[maybe_unused]] Index row, [[maybe_unused]] Index column,
                                    [[maybe_unused]] Count count) const {
    return Function{}(results, EpilogueOperand<I, Matrices>::template read<1>(row, column, count)...);
  }

  /// The same for `count` neighbouring rows of one column.
  template <class Count>
  INGOT_INLINE simd::Vec along_rows(simd::Vec results, [[maybe_unused]] Index row, [[maybe_unused]] Index column,
                                    [[maybe_unused]] Count count) const {
    return Function{}(results, EpilogueOperand<I, Matrices>::template read<0>(row, column, count)...);
  }
};

} // namespace detail

/// Applies Function{}(result, operands...). Each operand is a view that broadcasts to [rows, columns], as those
/// of `map` do.
template <class Function, class... Matrices> INGOT_INLINE constexpr auto epilogue(Matrices... operands) {
  static_assert(((Matrices::rank <= 2) && ...), "an epilogue's operands broadcast to [rows, columns]");
  return detail::Epilogue<Function, detail::IndicesBelow<sizeof...(Matrices)>, Matrices...>{{operands}...};
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
