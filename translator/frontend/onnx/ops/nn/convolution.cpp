// Convolutions, and the batch normalisation that follows most of them.
#include "frontend/common/fused_activation.hpp"
#include "frontend/onnx/ops/nn/window.hpp"
#include "ops/dense/conv.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

enum class ConvKind : uint8_t { plain, transposed };

Value convolve(const Call& c, ConvKind kind) {
  const Ints taps = read_taps(c, c[1]);
  const Window window =
      kind == ConvKind::transposed ? read_transposed_window(c, c[0].shape(), taps) : read_window(c, c[0].shape(), taps);
  return channels_first(conv(channels_last(c[0]), c[1], c.optional(2), window, c.integer("group", 1)));
}

Results batch_normalization(Call& c) {
  const Value x = c[0];
  // Before opset 9, spatial=0 gave each position its own statistics.
  const bool by_channel = c.flag("spatial", 1);
  Shape shape = x.shape();
  if (shape.empty()) fail(Status::shape_mismatch, "the input has no axes");
  Ints pooled;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis == 0 || (by_channel && axis > 1)) {
      pooled.push_back(axis);
      shape[axis] = 1;
    }
  }
  const auto aligned = [&](size_t input) { return cast(reshape(c[input], shape), x.dtype()); };
  const auto factor_for = [&](Value variance) { return aligned(1) / sqrt(variance + c.real("epsilon")); };

  // Exporters left is_test at 0 for inference too, so runtimes go by the outputs.
  c.ignore({"is_test"});
  if (c.opset() >= 14 ? !c.flag("training_mode") : !c.wants_output(1)) {
    c.ignore({"momentum"});
    const Value factor = factor_for(aligned(4));
    return x * factor + (aligned(2) - aligned(3) * factor);
  }
  const Value mean = reduce(x, Fold::mean, pooled);
  const Value centered = x - mean;
  const Value variance = reduce(centered * centered, Fold::mean, pooled);
  const auto like = [&](size_t input, Value value) { return cast(reshape(value, c[input].shape()), c[input].dtype()); };
  const auto running = [&](size_t input, Value now) {
    return c[input] * c.real("momentum") + like(input, now) * (1 - c.real("momentum"));
  };
  Values results{centered * factor_for(variance) + aligned(2), running(3, mean), running(4, variance)};
  if (c.opset() < 14) results.insert(results.end(), {like(3, mean), like(4, variance)});
  return results;
}

} // namespace

void add_convolution_ops(Operators& ops) {
  ops.add("Conv", since(1), [](Call& c) { return convolve(c, ConvKind::plain); });
  ops.add("ConvTranspose", since(1), [](Call& c) { return convolve(c, ConvKind::transposed); });
  ops.add("BatchNormalization", since(1), batch_normalization);
  ops.add("FusedConv", microsoft(), [](Call& c) {
    const Value sums = c.has_input(3) ? convolve(c, ConvKind::plain) + c[3] : convolve(c, ConvKind::plain);
    return fused_activation(sums, c.string("activation", ""), c.reals("activation_params", std::vector<double>{}));
  });
}

} // namespace ingot::translator
