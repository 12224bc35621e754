// Operators that ONNX has withdrawn and ONNX Runtime still runs. Old Core ML, Keras and CNTK conversions hold them.
#include "frontend/common/fused_activation.hpp"
#include "frontend/onnx/call.hpp"

namespace ingot::translator {
namespace {

Value image_scaler(Call& c) {
  const Value scaled = c[0] * c.real("scale", 1);
  const std::vector<double> bias = c.reals("bias", std::vector<double>{});
  if (bias.empty()) return scaled;
  const Value of_channels = conform(c.constant(Tensor::of_reals(bias, scaled.dtype())), {scaled.dim(1)});
  return scaled + unsqueeze(of_channels, axis_range(1, scaled.rank() - 1));
}

/// `border` is left, top, right, bottom. `scale` is a height and a width, which overrule the last two.
Value crop(Call& c) {
  Value x = c[0];
  const Ints border = c.integers("border");
  const Ints sizes = c.integers("scale", Ints{});
  if (x.rank() != 4 || border.size() != 4 || (!sizes.empty() && sizes.size() != 2))
    fail("it needs an input with 4 axes, 4 numbers as its border, and 2 or none as its scale");
  for (const int64_t axis : {2, 3}) {
    const int64_t start = border[3 - axis];
    const Dim size = sizes.empty() ? x.dim(axis) - start - border[5 - axis] : sizes[axis - 2];
    require_at_least(c.graph(), min(min(size, start), x.dim(axis) - start - size), 0,
                     text("its border or scale does not fit {}", to_string(c[0].shape())));
    x = slice(x, axis, start, size);
  }
  return x;
}

} // namespace

void add_experimental_ops(Operators& ops) {
  ops.add("Affine", since(1), [](Call& c) { return c[0] * c.real("alpha", 1) + c.real("beta", 0); });
  ops.add("Scale", since(1), [](Call& c) { return c[0] * c.real("scale", 1); });
  ops.add("ImageScaler", since(1), image_scaler);
  ops.add("Crop", since(1), crop);
  for (const char* name : {"ScaledTanh", "ParametricSoftplus"})
    ops.add(name, since(1), [](Call& c) { return fused_activation(c[0], c.op(), {c.real("alpha"), c.real("beta")}); });
}

} // namespace ingot::translator
