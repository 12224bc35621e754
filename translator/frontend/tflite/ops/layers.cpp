// Products, and the operators that work on images [batch, height, width, channels].
#include "frontend/tflite/operation.hpp"

namespace ingot::translator::tflite {
namespace {

// The passes cancel these transposes against those of the importer.
Ref planes_of(const Operation& op, const Ref& image) { return op.writer.transpose(image, {0, 3, 1, 2}); }
Ref image_of(const Operation& op, const Ref& planes) { return op.writer.transpose(planes, {0, 2, 3, 1}); }

template <class Options> Attributes window_of(const Options& options) {
  return {{"auto_pad", options.padding() == file::Padding::same ? "SAME_UPPER" : "VALID"},
          {"strides", Ints{options.stride_h(), options.stride_w()}}};
}

template <class Options>
void convolve(const Operation& op, const Options& options, const Ints& order, int64_t group_channels) {
  if (group_channels < 1) fail("its filters have no channels");
  Attributes attributes = window_of(options);
  attributes["dilations"] = Ints{options.dilation_h(), options.dilation_w()};
  attributes["group"] = op.shape(0, 4)[3] / group_channels;
  const Ref planes = planes_of(op, op.real(0));
  const Ref filters = op.writer.transpose(op.real(1), order);
  const Ref sums = op.node("Conv", {planes, filters, op.has(2) ? op.bias(2, 0, 1) : Ref{}}, attributes);
  op.give(image_of(op, sums), options.activation());
}

/// The result has the size that the file declares for it.
Ref convolve_transposed(const Operation& op, size_t image, size_t bias, bool is_same, const Ints& strides) {
  const Ints inputs = op.shape(image, 4);
  const Ints taps = op.shape(1, 4);
  const Ints outputs = shape_of(op.result());
  if (outputs.size() != 4 || std::ranges::min(strides) < 1) fail("its strides or the shape of its result are damaged");
  Ints pads(4);
  Ints extra(2);
  for (size_t i = 0; i < 2; ++i) {
    // The padding is that of the convolution which this one reverses.
    const int64_t windows = (outputs[i + 1] - 1) / strides[i] + 1;
    pads[i] = is_same ? std::max<int64_t>((windows - 1) * strides[i] + taps[i + 1] - outputs[i + 1], 0) / 2 : 0;
    const int64_t rest = (inputs[i + 1] - 1) * strides[i] + taps[i + 1] - pads[i] - outputs[i + 1];
    (rest >= 0 ? pads[i + 2] : extra[i]) = std::abs(rest);
  }
  const Ref planes = planes_of(op, op.real(image));
  const Ref filters = op.writer.transpose(op.real(1), {3, 0, 1, 2});
  return image_of(op, op.node("ConvTranspose", {planes, filters, op.has(bias) ? op.bias(bias, image, 1) : Ref{}},
                              {{"strides", strides}, {"pads", pads}, {"output_padding", extra}}));
}

void transpose_conv(const Operation& op) {
  const file::TransposeConv& options = or_defaults(op.table.options_as_TransposeConv());
  op.give(
      convolve_transposed(op, 2, 3, options.padding() == file::Padding::same, {options.stride_h(), options.stride_w()}),
      options.activation());
}

/// MediaPipe's own. Its options are three int32: 1 for the padding SAME, and the strides along the width and the
/// height.
void transpose_conv_with_bias(const Operation& op) {
  std::array<int32_t, 3> options{};
  const std::vector<uint8_t> bytes = items(op.table.custom_options());
  if (bytes.size() < sizeof options) fail("its options are missing");
  std::memcpy(options.data(), bytes.data(), sizeof options);
  op.give(convolve_transposed(op, 0, 2, options[0] == 1, {options[2], options[1]}));
}

Ref pooled(const Operation& op, const char* name, const Ref& image) {
  const file::Pool& options = or_defaults(op.table.options_as_Pool());
  Attributes attributes = window_of(options);
  attributes["kernel_shape"] = Ints{options.height(), options.width()};
  return image_of(op, op.node(name, {planes_of(op, image)}, attributes));
}

void give_pooled(const Operation& op, const Ref& image) {
  op.give(image, or_defaults(op.table.options_as_Pool()).activation());
}

void fully_connected(const Operation& op) {
  const file::FullyConnected& options = or_defaults(op.table.options_as_FullyConnected());
  if (options.weights_format() != 0) fail("its weights are shuffled for one processor");
  const Ref rows = options.keeps_rank() ? op.real(0) : op.node("Reshape", {op.real(0), Ints{-1, op.shape(1, 2)[1]}});
  const Ref product = op.node("MatMul", {rows, op.writer.transpose(op.real(1), {1, 0})});
  op.give(op.has(2) ? op.node("Add", {product, op.bias(2, 0, 1)}) : product, options.activation());
}

void batch_matmul(const Operation& op) {
  const file::BatchMatMul& options = or_defaults(op.table.options_as_BatchMatMul());
  const auto matrices = [&](size_t input, bool transposes) {
    Ints order = axis_range(0, std::max<int64_t>(op.rank(input), 2));
    std::swap(order.back(), order.end()[-2]);
    return transposes ? op.writer.transpose(op.real(input), order) : op.real(input);
  };
  op.give(op.node("MatMul", {matrices(0, options.transposes_left()), matrices(1, options.transposes_right())}));
}

template <class Options>
Ref resized(const Operation& op, const Ref& image, const Options& options, Attributes attributes) {
  attributes["axes"] = Ints{1, 2};
  attributes["coordinate_transformation_mode"] = options.aligns_corners()    ? "align_corners"
                                                 : options.has_half_pixels() ? "half_pixel"
                                                                             : "asymmetric";
  return op.node("Resize", {image, Ref{}, Ref{}, op.indices(1)}, attributes);
}

void resize_nearest(const Operation& op) {
  const file::ResizeNearest& options = or_defaults(op.table.options_as_ResizeNearest());
  const bool rounds = options.aligns_corners() || options.has_half_pixels();
  op.give_raw(resized(op, op.moved(0), options, {{"nearest_mode", rounds ? "round_prefer_ceil" : "floor"}}));
}

void move_blocks(const Operation& op, const char* name, const file::Number* options) {
  const Ref planes = planes_of(op, op.moved(0));
  op.give_raw(image_of(op, op.node(name, {planes}, {{"blocksize", int64_t{or_defaults(options).value()}}})));
}

} // namespace

void add_layers_rules(Rules& rules) {
  rules.add(3, "CONV_2D", [](const Operation& op) {
    convolve(op, or_defaults(op.table.options_as_Conv()), {0, 3, 1, 2}, op.shape(1, 4)[3]);
  });
  rules.add(4, "DEPTHWISE_CONV_2D", [](const Operation& op) {
    convolve(op, or_defaults(op.table.options_as_DepthwiseConv()), {3, 0, 1, 2}, 1);
  });
  rules.add(67, "TRANSPOSE_CONV", transpose_conv);
  rules.custom["Convolution2DTransposeBias"] = transpose_conv_with_bias;
  rules.add(9, "FULLY_CONNECTED", fully_connected);
  rules.add(126, "BATCH_MATMUL", batch_matmul);

  rules.add(1, "AVERAGE_POOL_2D", [](const Operation& op) { give_pooled(op, pooled(op, "AveragePool", op.real(0))); });
  rules.add(17, "MAX_POOL_2D", [](const Operation& op) { give_pooled(op, pooled(op, "MaxPool", op.real(0))); });
  rules.add(12, "L2_POOL_2D", [](const Operation& op) {
    const Ref x = op.real(0);
    give_pooled(op, op.node("Sqrt", {pooled(op, "AveragePool", op.node("Mul", {x, x}))}));
  });

  rules.add(23, "RESIZE_BILINEAR", [](const Operation& op) {
    op.give(resized(op, op.real(0), or_defaults(op.table.options_as_ResizeBilinear()), {{"mode", "linear"}}));
  });
  rules.add(97, "RESIZE_NEAREST_NEIGHBOR", resize_nearest);
  rules.add(5, "DEPTH_TO_SPACE",
            [](const Operation& op) { move_blocks(op, "DepthToSpace", op.table.options_as_DepthToSpace()); });
  rules.add(26, "SPACE_TO_DEPTH",
            [](const Operation& op) { move_blocks(op, "SpaceToDepth", op.table.options_as_SpaceToDepth()); });
}

} // namespace ingot::translator::tflite
