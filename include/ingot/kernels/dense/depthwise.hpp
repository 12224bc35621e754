// Depthwise convolution: one filter for each channel.
#ifndef INGOT_KERNELS_DENSE_DEPTHWISE_HPP
#define INGOT_KERNELS_DENSE_DEPTHWISE_HPP

#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/dense/tile.hpp"
#include "ingot/kernels/window/channelwise.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <class Weights, class Bias> struct DepthwiseFiltering : Unscaled {
  static constexpr int pixels_at_once = simd::lanes == 1 ? 4 : 8; // enough to hide the latency of a multiply-add
  Weights weights;
  Bias bias;

  template <class Count> INGOT_INLINE simd::Vec start(Index channel, Count count) const {
    return load_bias(bias, channel, count);
  }
  template <class Count> INGOT_INLINE auto at_tap(Index tap, Index channel, Count count) const {
    const simd::Vec weight = simd::load(weights.data + tap * stride<0>(weights) + channel, count);
    return [weight](simd::Vec sum, simd::Vec x) INGOT_INLINE_LAMBDA { return simd::fma(x, weight, sum); };
  }
};

/// A run of neighbouring outputs in one row. Each input is loaded once and feeds all the outputs whose window holds it.
template <class In, class W, class Out> struct SlidingRun {
  using Inputs = ExtentOf<2, In>;
  using Outputs = ExtentOf<2, Out>;
  using Pad = decltype(get<1>(static_cast<const W*>(nullptr)->pads_before));
  static constexpr Index taps = bound_of<decltype(get<1>(static_cast<const W*>(nullptr)->taps))>;
  static constexpr Index stride = bound_of<decltype(get<1>(static_cast<const W*>(nullptr)->strides))>;
  static constexpr Index dilation = bound_of<decltype(get<1>(static_cast<const W*>(nullptr)->dilations))>;

  static constexpr Index most_outputs = larger(smaller(bound_of<Outputs>, 1 << 20), 1);
  static constexpr Index runs = ceil_div(most_outputs, simd::lanes == 1 ? 4 : 8);
  static constexpr Index length = ceil_div(most_outputs, runs);
  static constexpr Index reach = (length - 1) * stride + (taps - 1) * dilation + 1;

  /// Whether any run can find padding at this input, so that the others need no test.
  static constexpr bool may_be_padding(Index input) {
    if constexpr (is_fixed<Inputs> && is_fixed<Outputs> && is_fixed<Pad>) {
      return input < Pad::value || (runs - 1) * length * stride - Pad::value + input >= Inputs::value;
    } else {
      return true;
    }
  }
  static constexpr bool may_be_past_end(Index output) {
    return !is_fixed<Outputs> || (runs - 1) * length + output >= most_outputs;
  }

  /// Adds one row of taps. `start` is the position in `line` of the run's first input.
  template <class Weights, class Count>
  INGOT_INLINE static void add_row(simd::Vec (&sums)[length], const In& in, const float* line, Index start,
                                   const Weights& weights, const typename Weights::Element* filter, Count count) {
    simd::Vec factors[taps];
    INGOT_UNROLL
    for (Index tap = 0; tap < taps; ++tap) factors[tap] = simd::load(filter + tap * ingot::stride<0>(weights), count);
    INGOT_UNROLL
    for (Index input = 0; input < reach; ++input) {
      if (may_be_padding(input) && size_t(start + input) >= size_t(Index(extent<2>(in)))) continue;
      const simd::Vec x = simd::load(line + (start + input) * ingot::stride<2>(in), count);
      INGOT_UNROLL
      for (Index tap = 0; tap < taps; ++tap) {
        const Index origin = input - tap * dilation;
        if (origin >= 0 && origin % stride == 0 && origin / stride < length) {
          sums[origin / stride] = simd::fma(x, factors[tap], sums[origin / stride]);
        }
      }
    }
  }

  /// All outputs of line `y` of an image. line_of(i, channel) points into line i of its input, and for_channels(body)
  /// calls body(channel, lanes to write, lanes to read) for each vector of channels.
  template <class LineOf, class ForChannels, class Weights, class Bias, class Epilogue>
  INGOT_INLINE static void filter_line(const In& in, LineOf line_of, ForChannels for_channels, const Weights& weights,
                                       const Bias& bias, const W& window, const Out& out, Index image, Index y,
                                       const Epilogue& epilogue) {
    const Index top = y * get<0>(window.strides) - get<0>(window.pads_before);
    const TapRange rows = taps_inside(top, get<0>(window.taps), get<0>(window.dilations), extent<1>(in));
    float* results = out.data + image * ingot::stride<0>(out) + y * ingot::stride<1>(out);
    const Index width = extent<2>(out);
    const Index first_row = (image * extent<1>(out) + y) * width;

    INGOT_NO_UNROLL
    for (Index x = 0; x < width; x += length) {
      const Index start = x * stride - get<1>(window.pads_before);
      for_channels([&](Index channel, auto count, auto readable) INGOT_INLINE_LAMBDA {
        simd::Vec sums[length];
        INGOT_UNROLL
        for (Index i = 0; i < length; ++i) sums[i] = load_bias(bias, channel, readable);
        INGOT_NO_UNROLL
        for (Index row = rows.first; row < rows.end; ++row) {
          add_row(sums, in, line_of(top + row * get<0>(window.dilations), channel), start, weights,
                  weights.data + row * taps * ingot::stride<0>(weights) + channel, readable);
        }
        INGOT_UNROLL
        for (Index i = 0; i < length; ++i) {
          if (may_be_past_end(i) && x + i >= width) continue;
          simd::store(results + (x + i) * ingot::stride<2>(out) + channel,
                      epilogue(sums[i], first_row + x + i, channel, count), count);
        }
      });
    }
  }
};

template <class W> constexpr bool slides() {
  if constexpr (is_fixed_plane_window<W>()) {
    return get<1>(decltype(W::taps){}) <= 9 && get<1>(decltype(W::strides){}) <= 2 &&
           get<1>(decltype(W::dilations){}) <= 2;
  }
  return false;
}

template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue>
INGOT_INLINE void slide_depthwise(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                                  Epilogue epilogue) {
  if (element_count(out) == 0) return;
  share_out<channelwise_work<W, Out>()>(threads, extent<0>(out) * extent<1>(out), [=](Index line) INGOT_INLINE_LAMBDA {
    const Index image = line / larger(extent<1>(out), 1);
    const auto line_of = [&](Index y, Index channel) INGOT_INLINE_LAMBDA {
      return in.data + (image * stride<0>(in) + y * stride<1>(in) + channel);
    };
    const auto for_channels = [&](auto body) INGOT_INLINE_LAMBDA {
      simd::for_each_vector(extent<3>(out),
                            [&](Index channel, auto count) INGOT_INLINE_LAMBDA { body(channel, count, count); });
    };
    SlidingRun<In, W, Out>::filter_line(in, line_of, for_channels, weights, bias, window, out, image,
                                        line - image * extent<1>(out), epilogue);
  });
}

} // namespace detail

/// out = epilogue(each channel of `in` convolved with its filter + bias), over [batch, space..., channels] views of
/// floats whose channels are adjacent. `weights` is [taps, channels]. Two spatial axes are the fast case.
template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void depthwise_conv(const Threads& threads, In in, Weights weights, Bias bias, W window, Out out,
                                   Epilogue epilogue = {}) {
  if constexpr (detail::slides<W>()) {
    detail::slide_depthwise(threads, in, weights, bias, window, out, epilogue);
  } else {
    detail::fold_windows<detail::channelwise_work<W, Out>()>(
        threads, detail::geometry_of(in, window, out), in, detail::DepthwiseFiltering<Weights, Bias>{{}, weights, bias},
        out, epilogue);
  }
}

/// As depthwise_conv, but input i reaches output i * stride + tap * dilation - pad.
template <class Threads, class In, class Weights, class Bias, class W, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void depthwise_conv_transpose(const Threads& threads, In in, Weights weights, Bias bias, W window,
                                             Out out, Epilogue epilogue = {}) {
  detail::fold_windows<detail::channelwise_work<W, Out>()>(
      threads, detail::geometry_of(in, window, out, detail::WindowKind::transposed), in,
      detail::DepthwiseFiltering<Weights, Bias>{{}, weights, bias}, out, epilogue);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
