// A pointwise convolution and the depthwise one after it, run depth first so that the tensor between them never exists.
#ifndef INGOT_KERNELS_DENSE_EXPAND_DEPTHWISE_HPP
#define INGOT_KERNELS_DENSE_EXPAND_DEPTHWISE_HPP

#include "ingot/kernels/dense/depthwise.hpp"
#include "ingot/kernels/dense/ring_layout.hpp"
#include "ingot/kernels/matmul.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The operands of the pointwise layer: [ceil(channels / 16), inputs, 16] weights, a bias and an epilogue.
template <class Weights, class Bias, class Epilogue> struct Expansion {
  Weights weights;
  Bias bias;
  Epilogue epilogue;
};

template <class Weights, class Bias, class Epilogue = NoEpilogue>
INGOT_INLINE constexpr Expansion<Weights, Bias, Epilogue> expansion(Weights weights, Bias bias,
                                                                    Epilogue epilogue = {}) {
  return {weights, bias, epilogue};
}

namespace detail {

/// Holds the last few lines of Block expanded channels of one image, and makes further ones on demand.
template <Index Block, class In, class E, class Channels> class ExpandedRing {
  using Pixels = decltype(ExtentOf<1, In>{} * ExtentOf<2, In>{});
  static constexpr int vectors = Block % (4 * simd::lanes) == 0 && most_tile_rows(4) >= 4 ? 4
                                 : Block == 3 * simd::lanes                               ? 3
                                 : Block % (2 * simd::lanes) == 0                         ? 2
                                                                                          : 1;
  static constexpr int rows = choose_tile_rows(bound_of<Pixels>, vectors, most_ring_tile_rows);

public:
  /// It starts at line `first_line`, and keeps `reach` lines.
  INGOT_INLINE ExpandedRing(float* data, Index reach, const In& in, const E& expansion, Index image, Index first_line,
                            Index first_channel)
      : data_(data), lines_(reach + ceil_div(rows - 1, larger(extent<2>(in), 1))), image_(image),
        first_channel_(first_channel), next_pixel_(first_line * extent<2>(in) / rows * rows),
        position_(next_pixel_ % larger(lines_ * extent<2>(in), 1)),
        ahead_(Ahead::past(expansion.weights.data + first_channel * extent<3>(in), extent<3>(in), Block,
                           extent<1>(in) * extent<2>(in) / rows * (Block / (vectors * simd::lanes)))) {}

  Index lines() const { return lines_; }

  /// Makes all lines before `end_line`. Line y then starts at pixel (y % lines()) * width of the ring.
  INGOT_INLINE void fill(const In& in, const E& expansion, Channels channels, Index end_line) {
    const Index block = Channels::value % Block == 0 ? Block : smaller(channels - first_channel_, Block);
    const Index pixels = extent<1>(in) * extent<2>(in);
    const Index end = smaller(round_up(end_line * extent<2>(in), rows), pixels);
    for_row_tiles<rows, Pixels>(next_pixel_, end, [&](Index pixel, auto height) INGOT_INLINE_LAMBDA {
      constexpr Index width = vectors * simd::lanes;
      INGOT_NO_UNROLL
      for (Index offset = 0; offset < block; offset += width) {
        for_column_block<vectors>(channels, (first_channel_ + offset) / width,
                                  [&](Index column, auto across, auto tail) INGOT_INLINE_LAMBDA {
                                    expand<int(decltype(height)::value), int(decltype(across)::value)>(
                                        in, expansion, pixel, column, tail, offset);
                                  });
      }
      position_ += height;
      if (const Index size = lines_ * extent<2>(in); position_ >= size) {
        position_ -= size;
        INGOT_NO_UNROLL
        for (Index i = 0, floats = position_ * Block; i < floats; i += simd::lanes) {
          simd::store(data_ + i, simd::load(data_ + size * Block + i));
        }
      }
    });
    next_pixel_ = larger(next_pixel_, end);
  }

private:
  template <int Rows, int Vectors, class Tail>
  INGOT_INLINE void expand(const In& in, const E& expansion, Index pixel, Index column, Tail tail, Index offset) {
    auto right = right_matrix(packed(expansion.weights), 0, in.shape);
    right.data += panel_offset(column, right.panel_stride);
    float* corner = data_ + position_ * Block + offset;
    const Index first_row = image_ * extent<1>(in) * extent<2>(in) + pixel;
    const auto store = [&](simd::Vec sum, Index down, Index across, auto count) INGOT_INLINE_LAMBDA {
      simd::store(corner + down * Block + across, expansion.epilogue(sum, first_row + down, column + across, count));
    };
    multiply_tile<1, spills_sums<ExtentOf<3, In>, decltype(expansion.epilogue)>(rows), Rows, Vectors>(
        in, in.data + image_ * stride<0>(in) + pixel * stride<2>(in), right, expansion.bias, column, tail, ahead_,
        store);
  }

  // In a small image each weight is used so few times that the wait for it shows.
  using Ahead = Lookahead<(simd::lanes > 1 && bound_of<Pixels> <= 256 ? 1 : 0)>;

  float* data_;
  Index lines_;
  Index image_;
  Index first_channel_;
  Index next_pixel_;
  Index position_;
  Ahead ahead_;
};

} // namespace detail

/// out = depthwise_conv(in expanded), over [batch, height, width, channels] views of floats. The pixels of an image of
/// `in` are evenly spaced. `weights` and `bias` have their channels filled up to a multiple of 16, and the window is
/// one that depthwise_conv slides: at most 9 taps wide, with strides and dilations of at most 2.
///
/// It works on Block channels at a time, a multiple of 16. `scratch` has Rings times ring_size() floats, and as many
/// threads can share the work.
template <Index Block, Index Rings, class Threads, class In, class E, class Weights, class Bias, class W, class Out,
          class Epilogue = NoEpilogue>
INGOT_NOINLINE void expand_depthwise(const Threads& threads, In in, E expansion, Weights weights, Bias bias, W window,
                                     Out out, float* scratch, Epilogue epilogue = {}) {
  using namespace detail;
  using Channels = ExtentOf<3, Out>;
  static_assert(slides<W>() && Block % panel_width == 0 && is_fixed<Channels>);
  if (element_count(out) == 0) return;
  constexpr Index reach = (get<0>(decltype(W::taps){}) - 1) * get<0>(decltype(W::dilations){}) + 1;
  constexpr Index blocks = ceil_div(Channels::value, Block);
  constexpr Index tasks = is_same<Threads, Serial> ? 1 : Rings;

  // Each task takes an equal run of output lines, counted through all images and blocks.
  share_out<tasks * least_shared_work>(threads, tasks, [=](Index task) INGOT_INLINE_LAMBDA {
    float* data = scratch + task * ring_size(Block, reach, bound_of<ExtentOf<2, In>>);
    const Index height = extent<1>(out);
    const Index all_lines = extent<0>(out) * blocks * height;
    const auto top_of = [&](Index y) { return y * get<0>(window.strides) - get<0>(window.pads_before); };
    const auto ring_view = view(data, dims(1_c, extent<1>(in), extent<2>(in), Fixed<Block>{}));

    for (Index line = all_lines * task / tasks, end = all_lines * (task + 1) / tasks; line < end;) {
      const Index image = line / height / blocks;
      const Index first_channel = line / height % blocks * Block;
      const Index end_channel = smaller(first_channel + Block, Channels::value);
      const auto for_channels = [&](auto body) INGOT_INLINE_LAMBDA {
        INGOT_NO_UNROLL
        for (Index channel = first_channel; channel < end_channel; channel += simd::lanes) {
          if constexpr (Channels::value % simd::lanes == 0) {
            body(channel, simd::Whole{}, simd::Whole{});
          } else {
            body(channel, smaller(end_channel - channel, simd::lanes), simd::Whole{});
          }
        }
      };

      Index y = line % height;
      ExpandedRing<Block, In, E, Channels> ring(data, reach, in, expansion, image, larger(top_of(y), 0), first_channel);
      const Index end_y = smaller(y + end - line, height);
      line += end_y - y;
      INGOT_NO_UNROLL
      for (; y < end_y; ++y) {
        ring.fill(in, expansion, Channels{}, larger(top_of(y) + reach, 0));
        const Index wrapped = larger(top_of(y), 0) / ring.lines() * ring.lines();
        const auto line_of = [&](Index input_line, Index channel) INGOT_INLINE_LAMBDA {
          const Index slot = input_line - wrapped;
          return data + (slot < ring.lines() ? slot : slot - ring.lines()) * stride<1>(ring_view) +
                 (channel - first_channel);
        };
        SlidingRun<RemoveConst<decltype(ring_view)>, W, Out>::filter_line(ring_view, line_of, for_channels, weights,
                                                                          bias, window, out, image, y, epilogue);
      }
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
