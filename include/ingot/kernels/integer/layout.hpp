// How the integer kernels want their filters packed, and the scratch that they need. The translator reads this too.
#ifndef INGOT_KERNELS_INTEGER_LAYOUT_HPP
#define INGOT_KERNELS_INTEGER_LAYOUT_HPP

#include "ingot/kernels/dense/panel.hpp"
#include "ingot/kernels/integer/micro_layout.hpp"

namespace ingot {

/// How a filter is cut into runs of weights whose inputs are neighbours in memory. Each run is filled with zeros up to
/// a multiple of four.
enum class Runs {
  taps,   ///< For each tap, its channels.
  rows,   ///< For each row of taps, all their channels. Needs one group, and no dilation along a row.
  planes, ///< For each channel and each row, its taps. Needs the same; the input is read as planes.
};

inline namespace INGOT_ABI {
namespace detail {

/// How far kernels may read past the end of a padded image.
inline constexpr Index image_slack = 64;

/// Four neighbouring inputs that were taken out of a padded image, widened to 16 bits. See outliers.hpp.
struct Outlier {
  int32_t offset;
  int16_t even[2], odd[2];
};

/// The scratch of a convolution whose channels come in whole quads: its padded image, and then the outliers.
struct OutlierRoom {
  /// The index has the first outlier at or after each multiple of so many bytes.
  static constexpr Index line = 64;

  Index most; ///< From one quad in 32 on, they would cost about what the faster products save.
  Index index_offset, list_offset, bytes;

  constexpr explicit OutlierRoom(Index image_bytes)
      : most(image_bytes / 128 + 4), index_offset(round_up(image_bytes + image_slack, 4)),
        list_offset(index_offset + 4 * ceil_div(image_bytes, line)),
        bytes(list_offset + (most + line / 4) * Index{sizeof(Outlier)}) {}
};

/// The cycles that the steps of a 3 x 3 layer take, from bench/kernels/integer_conv.cpp on a Zen 5 and a Skylake.
struct IntegerWinogradCosts {
  Index lanes;
  double quad; ///< A vector of direct products, with four channels in each lane.
  double pair; ///< A vector of transformed products, with two.

  static constexpr double input_tile = 90;   ///< For 2 * lanes channels.
  static constexpr double product_tile = 75; ///< For a vector of filters.
  static constexpr double filter_pair = 110; ///< For a vector of filters and two channels.

  /// Winograd's method gains most where the direct one must widen its bytes, and least where it has VNNI.
  static constexpr IntegerWinogradCosts with_widening(Index lanes) { return {lanes, 1.45, 0.68}; }
  static constexpr IntegerWinogradCosts with_saturating_dot(Index lanes) { return {lanes, 1.1, 0.68}; }
  static constexpr IntegerWinogradCosts with_dot(Index lanes) { return {lanes, 0.53, 0.58}; }
};

/// How integer_winograd_conv() cuts up its work and its scratch. A tile has 4 x 4 outputs, and 6 x 6 positions once it
/// is transformed. Scratch never shrinks as the image grows, so that for the largest serves all.
struct IntegerWinogradPlan {
  static constexpr Index positions = 36;
  /// The channels whose sums are transformed back together. Their results must fit 26 bits, which allows 227.
  static constexpr Index chunk = 128;

  Index pixels, tiles;
  Index channels, outputs;
  Index block; ///< The most tiles that are transformed together. Each block transforms the filters again.
  Index slots; ///< How many blocks can be under way at once.

  /// The height and the width are those of the output.
  constexpr IntegerWinogradPlan(Index batch, Index height, Index width, Index input_channels, Index output_channels)
      : pixels(batch * height * width), tiles(batch * ceil_div(height, 4) * ceil_div(width, 4)),
        channels(input_channels), outputs(output_channels), block(smaller(tiles, channels <= 32    ? 24
                                                                                 : channels <= 128 ? 56
                                                                                                   : 32)),
        slots(smaller(tiles * (channels * outputs / 64) / 1024 + 1, 4)) {}

  constexpr bool pays(const IntegerWinogradCosts& costs) const { return pixels > 0 && relative_time(costs) < 0.95; }

  /// As a share of the direct method's.
  constexpr double relative_time(const IntegerWinogradCosts& costs) const {
    const auto vectors = double(ceil_div(outputs, costs.lanes));
    const double pairs = double(channels) / 2;
    const double direct = double(pixels) * vectors * 4.5 * pairs * costs.quad;
    const double products =
        positions * pairs * costs.pair + double(ceil_div(channels, chunk)) * IntegerWinogradCosts::product_tile;
    const double inputs = double(ceil_div(channels, 2 * costs.lanes)) * IntegerWinogradCosts::input_tile;
    const double filters = double(ceil_div(tiles, block)) * vectors * pairs * IntegerWinogradCosts::filter_pair;
    return (double(tiles) * (vectors * products + inputs) + filters) / direct;
  }

  /// One tile's transformed inputs at one position, in whole vectors.
  constexpr Index tile_bytes() const { return 2 * round_up(channels, 2 * panel_width); }
  /// An odd number of cache lines, so that the positions do not compete for one set of the cache.
  constexpr Index position_bytes() const { return block * tile_bytes() | 64; }
  /// The most filters that are multiplied together.
  constexpr Index strip() const { return outputs > panel_width ? 2 * panel_width : panel_width; }

  // The parts of a slot.
  constexpr Index input_bytes() const { return positions * position_bytes(); }
  constexpr Index filter_bytes() const { return 6 * smaller(channels, chunk) * strip() * 2; }
  constexpr Index product_bytes() const { return positions * block * strip() * 4; }
  constexpr Index sum_bytes() const { return 16 * block * strip() * 4; }

  constexpr Index slot_bytes() const { return input_bytes() + filter_bytes() + product_bytes() + sum_bytes(); }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
