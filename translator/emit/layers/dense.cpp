// Matrix products, convolutions and pools.
#include "emit/functor.hpp"
#include "ingot/core/task_size.hpp"
#include "lower/layers/bfloat16.hpp"
#include "lower/layers/expand_depthwise.hpp"
#include "lower/layers/widening.hpp"
#include "lower/layers/winograd.hpp"
#include "ops/dense/pool.hpp"

namespace ingot::translator {
namespace {

std::string threads_for_products(const Layer& layer) {
  const Node& node = layer.node();
  // A thin product waits for its weights, which more cores fetch sooner.
  const int64_t work = std::max(node.primitive->multiply_adds(node).upper(), max_bytes(node.inputs[1].type()));
  return work >= 2 * detail::task_work ? Layer::threads() : "Serial{}";
}

std::string bias_text(Layer& layer, bool has_bias, size_t index = 2) { return has_bias ? layer.in(index) : "NoBias{}"; }

/// Layers whose input is bfloat16 read it, and their weights, in pairs.
std::string factor_text(const Layer& layer, const std::string& view) {
  return layer.node().inputs[0].dtype() == DType::bf16 ? "in_pairs(" + view + ")" : view;
}

std::string scratch_text(Layer& layer) { return text("static_cast<float*>({})", layer.scratch()); }

void call_with_epilogue(Layer& layer, const std::string& kernel, std::vector<std::string> arguments) {
  if (!layer.node().as<WithEpilogue>()->epilogue.empty()) arguments.push_back(epilogue_text(layer));
  layer.call(kernel, arguments);
}

std::string window_text(Layer& layer, const Window& window) {
  std::vector<std::string> taps;
  std::vector<std::string> strides;
  std::vector<std::string> dilations;
  std::vector<std::string> pads;
  for (const WindowAxis& axis : window.axes) {
    taps.push_back(layer.extent(axis.taps));
    strides.push_back(layer.extent(axis.stride));
    dilations.push_back(layer.extent(axis.dilation));
    const bool is_plain = axis.pad.is_constant() && axis.pad.value() >= 0;
    pads.push_back(is_plain ? layer.extent(axis.pad) : text("Index({})", layer.number(axis.pad)));
  }
  return text("window(dims({}), dims({}), dims({}), dims({}))", join(taps), join(strides), join(dilations), join(pads));
}

/// The arguments that all windowed kernels take.
struct PlaneArguments {
  std::string in;
  std::string window;
  std::string out;

  PlaneArguments(Layer& layer, const Window& sliding) {
    const PlaneWindow plane = as_plane(sliding, layer.input(0).layout.shape);
    in = layer.view(layer.input(0), plane.input);
    window = window_text(layer, plane.window);
    out = layer.view(layer.output(), plane.window.output_shape(plane.input, layer.output().layout.shape.back()));
  }
};

/// Leading axes of one element are left out.
Shape batched_shape(const Shape& shape, const Shape& result) {
  Shape kept;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis + 2 >= result.size() || result[axis] != 1) kept.push_back(shape[axis]);
  }
  return kept;
}

void emit_matmul(const MatMul& product, Layer& layer) {
  const Shape& result = layer.output().layout.shape;
  const bool shares_right = product.shares_right(layer.node());
  const auto matrices = [&](const Place& place) {
    return layer.view(place, shares_right ? as_rows(place.layout).value_or(place.layout).shape
                                          : batched_shape(place.layout.shape, result));
  };
  const std::string left = factor_text(layer, matrices(layer.input(0)));
  const std::string right = factor_text(layer, shares_right ? layer.in(1) : matrices(layer.input(1)));
  const bool is_packed = layer.node().as<PanelMatMul>() != nullptr || layer.node().as<PairMatMul>() != nullptr;
  layer.include("ingot/kernels/matmul.hpp");
  call_with_epilogue(layer, "matmul",
                     {threads_for_products(layer), left, is_packed ? "packed(" + right + ")" : right,
                      bias_text(layer, product.has_bias), matrices(layer.output())});
}

void emit_conv(const Conv& conv, Layer& layer) {
  const bool is_depthwise = layer.node().as<DepthwiseConv>() != nullptr;
  const PlaneArguments plane(layer, conv.window);
  layer.include(is_depthwise ? "ingot/kernels/dense/depthwise.hpp" : "ingot/kernels/conv.hpp");
  call_with_epilogue(layer,
                     text("{}{}{}", is_depthwise ? "depthwise_" : "", conv.name(), conv.has_gaps ? "_with_gaps" : ""),
                     {threads_for_products(layer), factor_text(layer, plane.in), factor_text(layer, layer.in(1)),
                      bias_text(layer, conv.has_bias), plane.window, plane.out});
}

void emit_winograd(const WinogradConv& conv, Layer& layer) {
  const WinogradTiling& tiling = conv.tiling;
  const PlaneArguments plane(layer, conv.window);
  layer.include("ingot/kernels/dense/winograd.hpp");
  const std::string gaps = conv.has_gaps ? text(", {}, {}", tiling.short_channels, tiling.short_taps) : "";
  call_with_epilogue(
      layer, text("winograd_conv<{}, {}, {}, {}{}>", tiling.height, tiling.width, tiling.block, tiling.slots, gaps),
      {threads_for_products(layer), plane.in, layer.in(1), bias_text(layer, conv.has_bias), plane.window, plane.out,
       scratch_text(layer)});
}

/// For an epilogue whose operands end before input `end`, and broadcast to `result`.
std::string stage_epilogue_text(Layer& layer, const Epilogue& epilogue, size_t end, const Shape& result) {
  if (epilogue.empty()) return "NoEpilogue{}";
  std::vector<std::string> operands;
  for (size_t i = end - epilogue.operand_count(); i < end; ++i) {
    const Place& place = layer.input(i);
    operands.push_back(layer.view({place.buffer, as_matrix(place.layout, result).value_or(place.layout)}));
  }
  return text("epilogue<{}>({})", functor_name(layer, epilogue.program), join(operands));
}

void emit_expand_depthwise(const ExpandDepthwise& pair, Layer& layer) {
  const size_t filters = pair.filters_input();
  const PlaneArguments plane(layer, pair.depthwise.window);
  const std::string activation =
      stage_epilogue_text(layer, pair.expansion.epilogue, filters, pair.expanded_shape(layer.input(0).layout.shape));
  const std::string bias = bias_text(layer, pair.expansion.has_bias);
  layer.include("ingot/kernels/dense/expand_depthwise.hpp");
  layer.call(
      text("expand_depthwise<{}, {}>", pair.block, pair.rings),
      {threads_for_products(layer), plane.in, text("expansion({}, {}, {})", layer.in(1), bias, activation),
       layer.in(filters), bias_text(layer, pair.depthwise.has_bias, filters + 1), plane.window, plane.out,
       scratch_text(layer),
       stage_epilogue_text(layer, pair.depthwise.epilogue, layer.node().inputs.size(), layer.output().layout.shape)});
}

void emit_widen_numbers(const WidenNumbers& /*widening*/, Layer& layer) {
  const Shape flat{element_count(layer.output().layout.shape)};
  layer.include("ingot/kernels/dense/widen.hpp");
  layer.call("widen_weights", {layer.view(layer.input(0), flat), layer.view(layer.output(), flat)});
}

void emit_pool(const Pool& pool, Layer& layer) {
  const PlaneArguments plane(layer, pool.window);
  layer.include("ingot/kernels/pool.hpp");
  std::vector<std::string> arguments{plane.in, plane.window, plane.out};
  if (pool.pooling != Pooling::arg_max)
    arguments.insert(arguments.begin(), threads_for(element_count(layer.input(0).layout.shape)));
  call_with_epilogue(layer, std::string(pool.name()), arguments);
}

} // namespace

void add_dense_layers(Emitters& emitters) {
  emitters.add<MatMul>(emit_matmul);
  emitters.add<PanelMatMul>(emit_matmul);
  emitters.add<PairMatMul>(emit_matmul);
  emitters.add<PairConv>(emit_conv);
  emitters.add<DirectConv>(emit_conv);
  emitters.add<DepthwiseConv>(emit_conv);
  emitters.add<WinogradConv>(emit_winograd);
  emitters.add<ExpandDepthwise>(emit_expand_depthwise);
  emitters.add<WidenNumbers>(emit_widen_numbers);
  emitters.add<Pool>(emit_pool);
}

} // namespace ingot::translator
