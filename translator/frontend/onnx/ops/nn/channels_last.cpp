// The operators with which ONNX Runtime's optimisers keep images as [batch, space..., channels].
#include "frontend/common/fused_activation.hpp"
#include "frontend/onnx/ops/nn/window.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/pool.hpp"
#include "ops/reduction/normalize.hpp"

namespace ingot::translator {
namespace {

/// The weights are [outputs, inputs, window...].
Value convolve(const Call& c, Value weights) {
  const Window window = read_window(c, channels_first(c[0]).shape(), read_taps(c, weights));
  return conv(c[0], weights, c.optional(2), window, c.integer("group", 1));
}

Value fused_conv(Call& c) {
  const Value sums = convolve(c, c[1]);
  return fused_activation(c.has_input(3) ? sums + c[3] : sums, c.string("activation", ""),
                          c.reals("activation_params", std::vector<double>{}));
}

Value channels_last_max_pool(Call& c) {
  return pool(c[0], Pooling::max, read_window(c, channels_first(c[0]).shape(), c.integers("kernel_shape")));
}

Value pixels_of(const Call& c) { return c.flag("channels_last", 1) ? c[0] : channels_last(c[0]); }
Value like_input(const Call& c, Value pixels) { return c.flag("channels_last", 1) ? pixels : channels_first(pixels); }

Value group_norm(const Call& c, Value pixels) {
  const int64_t groups = c.integer("groups");
  const int64_t channels = pixels.dim(-1).value();
  if (groups <= 0 || channels % groups != 0) fail("{} channels cannot form {} groups", channels, groups);
  const Shape grouped{pixels.dim(0), element_count(pixels.shape(), 1, pixels.rank() - 1), groups, channels / groups};
  const Value normal = normalize(reshape(pixels, grouped), {1, 3}, c.real("epsilon", 1e-5));
  const Value scaled = reshape(normal, pixels.shape()) * c[1] + c[2];
  return like_input(c, c.flag("activation") ? scaled * sigmoid(scaled) : scaled);
}

Values skip_group_norm(Call& c) {
  const Value pixels = pixels_of(c);
  const Value skip = c[3].rank() == 2 ? unsqueeze(c[3], axis_range(1, pixels.rank() - 1)) : c[3];
  const Value sum = c.has_input(4) ? pixels + skip + c[4] : pixels + skip;
  return {group_norm(c, sum), like_input(c, sum)};
}

} // namespace

void add_channels_last_ops(Operators& ops) {
  // This one's weights have their channels last too.
  ops.add("NhwcConv", microsoft(), [](Call& c) { return convolve(c, channels_first(c[1])); });
  ops.add("NhwcFusedConv", microsoft(), fused_conv);
  ops.add("NhwcMaxPool", microsoft(), channels_last_max_pool);
  ops.add("GroupNorm", microsoft(), [](Call& c) { return group_norm(c, pixels_of(c)); });
  ops.add("SkipGroupNorm", microsoft(), skip_group_norm);
  ops.add("BiasAdd", microsoft(), [](Call& c) { return c[0] + c[1] + c[2]; });
}

} // namespace ingot::translator
