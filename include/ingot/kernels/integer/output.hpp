// How the sums of an integer convolution or product become its results.
#ifndef INGOT_KERNELS_INTEGER_OUTPUT_HPP
#define INGOT_KERNELS_INTEGER_OUTPUT_HPP

#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/integer/requantize.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// One entry for each output channel, and 15 more that may be read.
struct ChannelTables {
  const int32_t* weight_sums; ///< Of (weight - its zero).
  const float* scales;
  const float* biases;
  const int32_t* weight_zeros = nullptr;
};

namespace detail {

/// A Residual with its own copy of the addition, which can then stay in registers.
struct LocalResidual {
  OutputQuantization quantization;
  Addition addition;
  const int8_t* others;
  Index row_stride;

  INGOT_INLINE explicit LocalResidual(const Residual& from)
      : quantization(from.quantization), addition(from.addition), others(from.others), row_stride(from.row_stride) {}
};

/// The entries of ChannelTables for one vector of channels.
struct ChannelVector {
  simd::Ints excess; ///< What the zero point of the input adds to each sum.
  simd::Vec scale, bias;

  INGOT_INLINE simd::Vec scaled(simd::Ints sum) const { return scaled_exact(sum - excess); }
  INGOT_INLINE simd::Vec scaled_exact(simd::Ints sum) const { return simd::fma(simd::to_floats(sum), scale, bias); }
};

/// Stores the sums of a tile.
template <class T, class Finish> struct IntegerOutput {
  T* data;
  Index row_stride;
  ChannelTables tables;
  int32_t input_zero;
  Finish finish;

  INGOT_INLINE ChannelVector entries_at(Index channel) const {
    return {simd::load_ints(tables.weight_sums + channel) * simd::Ints(input_zero), simd::load(tables.scales + channel),
            simd::load(tables.biases + channel)};
  }

  /// A copy for a loop to work on. Stores of bytes could change *this, for all the compiler knows.
  INGOT_INLINE auto local() const {
    using Local = Conditional<is_same<Finish, Residual> && (simd::lanes > 1), LocalResidual, Finish>;
    return IntegerOutput<T, Local>{data, row_stride, tables, input_zero, Local(finish)};
  }

  /// Stores a tile of int8 from registers. Its sums are rid of their excess, and its last vector has `count` channels.
  template <int Rows, int Vectors, class Count>
  INGOT_INLINE void store_registers(const simd::Ints (&sums)[Rows][Vectors], const ChannelVector (&entries)[Vectors],
                                    Index row, Index channel, Count count) const {
    constexpr bool by_rows = Vectors == 4;
    INGOT_UNROLL
    for (int group = 0; group < Rows * Vectors / 4; ++group) {
      const int first_row = by_rows ? group : group / Vectors * 4;
      const int first_vector = by_rows ? 0 : group % Vectors;
      int8_t* to = data + (row + first_row) * row_stride + channel + first_vector * simd::lanes;
      const auto store = [&](auto stride, auto lanes) INGOT_INLINE_LAMBDA {
        simd::Vec results[4];
        INGOT_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int r = by_rows ? first_row : first_row + i;
          const int v = by_rows ? i : first_vector;
          results[i] = unrounded(entries[v].scaled_exact(sums[r][v]), row + r, channel + v * simd::lanes, lanes);
        }
        last_quantization().store_four(to, stride, results, lanes);
      };
      if constexpr (by_rows) {
        store(simd::Whole{}, simd::Whole{});
      } else if (first_vector < Vectors - 1) {
        store(row_stride, simd::Whole{});
      } else {
        store(row_stride, count);
      }
    }
  }

  /// `sums` is [rows, vectors], for `channels` channels from `first_channel` on. `input_sums` go with weight zeros.
  INGOT_INLINE void store_tile(simd::Ints* sums, Index vectors, Index first_row, Index rows, Index first_channel,
                               Index channels, const int32_t* input_sums) const {
    for (Index offset = 0; input_sums && offset < channels; offset += simd::lanes) {
      const simd::Ints zeros = simd::load_ints(tables.weight_zeros + first_channel + offset);
      simd::Ints* column = sums + offset / simd::lanes;
      for (Index row = 0; row < rows; ++row) {
        column[row * vectors] = column[row * vectors] - zeros * simd::Ints(input_sums[row]);
      }
    }
    const auto self = local();
    if constexpr (is_same<T, int8_t> && simd::stores_rounded<simd::Whole>) {
      if (channels == 4 * simd::lanes) return self.store_rows(sums, vectors, first_row, rows, first_channel);
    }
    for (Index offset = 0; offset < channels; offset += simd::lanes, ++sums) {
      with_lanes(channels - offset, [&](auto count) INGOT_INLINE_LAMBDA {
        self.store_column(sums, vectors, first_row, first_row + rows, first_channel + offset, count);
      });
    }
  }

  /// For four whole vectors of int8 in each row.
  INGOT_INLINE void store_rows(const simd::Ints* sums, Index vectors, Index first_row, Index rows,
                               Index channel) const {
    ChannelVector entries[4];
    INGOT_UNROLL
    for (Index v = 0; v < 4; ++v) entries[v] = entries_at(channel + v * simd::lanes);
    for (Index row = first_row; row < first_row + rows; ++row, sums += vectors) {
      simd::Vec results[4];
      INGOT_UNROLL
      for (Index v = 0; v < 4; ++v) {
        results[v] = unrounded(entries[v].scaled(sums[v]), row, channel + v * simd::lanes, simd::Whole{});
      }
      last_quantization().store_four(data + row * row_stride + channel, simd::Whole{}, results, simd::Whole{});
    }
  }

  template <class Count>
  INGOT_INLINE void store_column(const simd::Ints* sums, Index vectors, Index row, Index end_row, Index channel,
                                 Count count) const {
    const ChannelVector entries = entries_at(channel);
    T* to = data + row * row_stride + channel;
    if constexpr (is_same<T, int8_t> && simd::stores_rounded<Count>) {
      for (; row + 4 <= end_row; row += 4, sums += 4 * vectors, to += 4 * row_stride) {
        simd::Vec results[4];
        INGOT_UNROLL
        for (Index i = 0; i < 4; ++i)
          results[i] = unrounded(entries.scaled(sums[i * vectors]), row + i, channel, count);
        last_quantization().store_four(to, row_stride, results, count);
      }
    }
    for (; row < end_row; ++row, sums += vectors, to += row_stride) {
      if constexpr (is_same<T, int32_t>) {
        simd::store_ints(to, *sums - entries.excess, count);
      } else if constexpr (is_same<Finish, OutputQuantization>) {
        simd::store_int8(to, finish.quantize(entries.scaled(*sums)), count);
      } else if constexpr (is_same<T, int8_t>) {
        const simd::Ints own = finish.quantization.quantize(entries.scaled(*sums));
        simd::store_int8(to, finish.addition.of(own, others_at(row, channel, count)), count);
      } else {
        simd::store(to, finish(entries.scaled(*sums), row, channel, count), count);
      }
    }
  }

private:
  template <class Count> INGOT_INLINE simd::Ints others_at(Index row, Index channel, Count count) const {
    return simd::load_int8(finish.others + row * finish.row_stride + channel, count);
  }

  /// What last_quantization() is still to round.
  template <class Count>
  INGOT_INLINE simd::Vec unrounded(simd::Vec scaled, Index row, Index channel, Count count) const {
    if constexpr (is_same<Finish, OutputQuantization>) {
      return scaled;
    } else {
      return finish.addition.unrounded(finish.quantization.quantize(scaled), others_at(row, channel, count));
    }
  }

  INGOT_INLINE const OutputQuantization& last_quantization() const {
    if constexpr (is_same<Finish, OutputQuantization>) {
      return finish;
    } else {
      return finish.addition.result();
    }
  }
};

template <class Out, class Finish>
INGOT_INLINE IntegerOutput<typename Out::Element, Finish> integer_output(const Out& out, const ChannelTables& tables,
                                                                         int32_t input_zero, const Finish& finish) {
  return {out.data, stride<-2>(out), tables, input_zero, finish};
}

/// An IntegerOutput of any type, so that all layers share the loops around the tiles.
struct TileSink {
  const void* output;
  void (*store)(const void*, simd::Ints*, Index, Index, Index, Index, Index, const int32_t*);

  template <class Output> INGOT_INLINE static TileSink of(const Output& output) {
    return {&output, [](const void* self, simd::Ints* sums, Index vectors, Index first_row, Index rows,
                        Index first_channel, Index channels, const int32_t* input_sums) {
              static_cast<const Output*>(self)->store_tile(sums, vectors, first_row, rows, first_channel, channels,
                                                           input_sums);
            }};
  }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
