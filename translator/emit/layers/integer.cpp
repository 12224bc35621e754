// The layers of quantised models.
#include <algorithm>
#include <cmath>

#include "emit/functor.hpp"
#include "emit/literals.hpp"
#include "emit/quantization.hpp"
#include "lower/layers/dense.hpp"
#include "lower/layers/integer_conv.hpp"
#include "ops/integer/dynamic_range.hpp"
#include "ops/integer/integer_batch_matmul.hpp"
#include "ops/integer/integer_conv16.hpp"
#include "ops/integer/integer_normalize.hpp"

namespace ingot::translator {
namespace {

Layout rows_of(const Place& place) {
  const auto rows = place.layout.shape.empty() ? place.layout.reshaped({1, 1}) : as_rows(place.layout);
  if (!rows) throw std::logic_error("an integer layer was given a layout that it does not accept");
  return *rows;
}

std::string rows_view(Layer& layer, const Place& place) { return layer.view({place.buffer, rows_of(place)}); }

/// For elementwise kernels: one long row, if all tensors allow it.
std::vector<std::string> elementwise_views(Layer& layer, const std::vector<Place>& places) {
  const bool flat = std::ranges::all_of(places, [&](const Place& place) {
    return place.layout.is_dense() && place.layout.shape == places[0].layout.shape;
  });
  std::vector<std::string> result;
  result.reserve(places.size());
  for (const Place& place : places) {
    result.push_back(flat ? layer.view(place, {1, element_count(place.layout.shape)}) : rows_view(layer, place));
  }
  return result;
}

/// [batch, height, width, channels]
std::string image_view(Layer& layer, Place place) {
  Layout& layout = place.layout;
  if (layout.shape.size() == 3) {
    layout.strides.insert(layout.strides.begin() + 1, layout.strides[1] * layout.shape[1]);
    layout.shape.insert(layout.shape.begin() + 1, 1);
  }
  return layer.view(place);
}

/// Kernels step from each pixel to the next by the stride of the width, even where that has one element.
std::string output_image_view(Layer& layer) {
  Place place = layer.output();
  Dim stride = rows_of(place).strides[0];
  for (size_t axis = place.layout.shape.size() - 1; axis-- > 0; stride = stride * place.layout.shape[axis]) {
    place.layout.strides[axis] = stride;
  }
  return image_view(layer, place);
}

std::string window_argument(Layer& layer, const Window& window) {
  Shape taps, strides, dilations;
  std::vector<std::string> pads;
  std::vector<WindowAxis> axes(2 - window.rank());
  axes.insert(axes.end(), window.axes.begin(), window.axes.end());
  for (const WindowAxis& axis : axes) {
    taps.emplace_back(axis.taps);
    strides.emplace_back(axis.stride);
    dilations.emplace_back(axis.dilation);
    pads.push_back(axis.pad.lower() >= 0 ? layer.extent(axis.pad) : text("Index({})", layer.number(axis.pad)));
  }
  return text("window({}, {}, {}, dims({}))", layer.dims(taps), layer.dims(strides), layer.dims(dilations), join(pads));
}

std::string addition_name(Layer& layer, const Addition& addition) {
  const auto summand = [](const Summand& of) { return text("{{{}, {}}}", float_literal(of.factor), of.zero); };
  return layer.define("addition", text("inline constexpr Addition $({}, {}, {});", summand(addition.left),
                                       summand(addition.right), quantization_text(addition.result)));
}

std::string finish_argument(Layer& layer, const IntegerConv& conv) {
  if (conv.dtype != DType::i8) return epilogue_text(layer);
  if (!conv.residual) return quantization_text(conv.result);
  const Place& others = layer.input(conv.residual_input());
  const Layout rows = rows_of(others);
  return text("Residual{{{}, {}, {}, {}}}", quantization_text(conv.result), addition_name(layer, *conv.residual),
              layer.pointer(others), layer.number(rows.shape[0] == 1 ? Dim(0) : rows.strides[0]));
}

/// Whether each output pixel reads the input pixel in its own row of a matrix.
bool is_product(const Layer& layer, const IntegerConv& conv) {
  const Layout& input = layer.input(0).layout;
  return conv.window.rank() == 0 || (conv.groups == 1 && conv.window.is_pointwise(input.shape) && is_rows(input));
}

/// The struct through which the kernel reads the layout's tables.
std::string filters_argument(Layer& layer, const PackedIntegerConv& conv) {
  using enum IntegerLayout::Kind;
  std::vector<std::string> tables;
  for (size_t i = 1; i <= conv.filter_operands; ++i) tables.push_back(layer.pointer(layer.input(i)));
  if (!conv.layout.is_micro()) {
    const std::string members = text("{}, {{{}}}", tables[0], join({tables.begin() + 1, tables.end()}));
    if (conv.layout.kind == depthwise) return text("DepthwiseFilters{{{}}}", members);
    return text("PanelFilters{{{}, Runs::{}, {}}}", members, to_string(conv.layout.runs), conv.groups);
  }
  const char* type = conv.layout.kind == micro ? "MicroFilters" : "MicroDepthwiseFilters";
  std::string members = join({tables.begin(), tables.begin() + 3});
  const bool shares_multiplier = layer.node().inputs[3].dim(0) == 1;
  if (conv.layout.kind == micro) members += text(", {}, {}", shares_multiplier ? 0 : 1, conv.groups);
  if (tables.size() == 3) return text("{}{{{}}}", type, members);
  return text("WithOffset<{}>{{{{{}}}, {}}}", type, members, tables[3]);
}

void emit_micro(const PackedIntegerConv& conv, Layer& layer) {
  layer.include("ingot/kernels/integer/micro_conv.hpp");
  const std::string filters = filters_argument(layer, conv);
  const std::string finish = finish_argument(layer, conv);
  if (is_product(layer, conv)) {
    std::vector<std::string> arguments{rows_view(layer, layer.input(0)), filters, rows_view(layer, layer.output()),
                                       finish};
    if (conv.is_matvec(layer.node())) return layer.call("micro_matvec", arguments);
    arguments.push_back(layer.scratch());
    return layer.call("micro_matmul", arguments);
  }
  std::vector<std::string> arguments{image_view(layer, layer.input(0)),
                                     std::to_string(conv.input_zero.value_or(0)),
                                     filters,
                                     window_argument(layer, conv.window),
                                     output_image_view(layer),
                                     finish};
  if (conv.is_depthwise()) return layer.call("micro_depthwise", arguments);
  arguments.push_back(layer.scratch());
  layer.call("micro_conv", arguments);
}

void emit_integer_conv(const PackedIntegerConv& conv, Layer& layer) {
  if (conv.layout.is_micro()) return emit_micro(conv, layer);
  layer.include("ingot/kernels/integer/conv.hpp");
  layer.multiplies_bytes();
  const std::string zero =
      conv.input_zero ? std::to_string(*conv.input_zero) : text("*({})", layer.pointer(layer.input(conv.zero_input())));
  const std::string filters = filters_argument(layer, conv);
  if (is_product(layer, conv)) {
    return layer.call("integer_matmul",
                      {Layer::threads(), rows_view(layer, layer.input(0)), zero, filters,
                       rows_view(layer, layer.output()), finish_argument(layer, conv), layer.scratch()});
  }
  if (conv.allows_winograd) layer.include("ingot/kernels/integer/winograd.hpp");
  layer.call(conv.allows_winograd ? "integer_winograd_conv" : "integer_conv",
             {Layer::threads(), image_view(layer, layer.input(0)), zero, filters, window_argument(layer, conv.window),
              output_image_view(layer), finish_argument(layer, conv), layer.scratch()});
}

void emit_integer_conv16(const IntegerConv16& conv, Layer& layer) {
  layer.include("ingot/kernels/integer/micro_conv16.hpp");
  const std::string tables =
      text("{}, {}, {}", layer.pointer(layer.input(1)), layer.pointer(layer.input(2)), layer.pointer(layer.input(3)));
  const auto [zero, lowest, highest] = conv.result;
  std::vector<std::string> arguments{image_view(layer, layer.input(0)),
                                     std::to_string(conv.input_zero),
                                     conv.is_depthwise ? text("MicroDepthwiseFilters{{{}}}", tables)
                                                       : text("MicroFilters{{{}, 1}}", tables),
                                     window_argument(layer, conv.window),
                                     output_image_view(layer),
                                     text("OutputQuantization16{{{}, {}, {}}}", zero, lowest, highest)};
  if (conv.is_depthwise) return layer.call("micro_depthwise16", arguments);
  arguments.push_back(layer.scratch());
  layer.call("micro_conv16", arguments);
}

void emit_integer_pool(const IntegerPool& pool, Layer& layer) {
  layer.include("ingot/kernels/integer/ops.hpp");
  const std::string in = image_view(layer, layer.input(0));
  const std::string window = window_argument(layer, pool.window);
  if (!pool.averaging) return layer.call("integer_max_pool", {in, window, output_image_view(layer)});
  const Averaging& mean = *pool.averaging;
  const char* divisor = mean.divides ? "taps_inside" : "in_scale";
  layer.call("integer_average_pool",
             {in, text("Averaging{{{}, {}, Divisor::{}}}", mean.zero, float_literal(mean.scale), divisor), window,
              output_image_view(layer), quantization_text(mean.result)});
}

void emit_pixel_sums(const PixelSums& /*sums*/, Layer& layer) {
  layer.include("ingot/kernels/integer/ops.hpp");
  layer.call("add_pixels",
             {layer.pointer(layer.input(0)), rows_view(layer, layer.input(1)), layer.pointer(layer.output())});
}

/// The operands and the result, in as few axes as the kernel needs.
std::vector<std::string> broadcast_views(Layer& layer) {
  const std::vector<Place> places{layer.output(), layer.input(0), layer.input(1)};
  const std::vector<std::string> all = views(layer, places, arrange_for_map(layouts_of(places)));
  return {all[1], all[2], all[0]};
}

void emit_add(const IntegerAdd& add, Layer& layer) {
  layer.include("ingot/kernels/integer/elementwise.hpp");
  std::vector<std::string> arguments = broadcast_views(layer);
  arguments.push_back(addition_name(layer, add.addition));
  layer.call("integer_add", arguments);
}

void emit_multiply(const IntegerMultiply& product, Layer& layer) {
  layer.include("ingot/kernels/integer/elementwise.hpp");
  const auto [left_zero, right_zero, factor] = product.multiplication;
  std::vector<std::string> arguments = broadcast_views(layer);
  arguments.push_back(
      layer.define("multiplication", text("inline constexpr Multiplication $({}, {}, {}, {});", left_zero, right_zero,
                                          float_literal(factor), quantization_text(product.result))));
  layer.call("integer_multiply", arguments);
}

void emit_batch_matmul(const IntegerBatchMatMul& product, Layer& layer) {
  layer.include("ingot/kernels/integer/batch_matmul.hpp");
  layer.multiplies_bytes();
  const auto [left_zero, right_zero, factor] = product.multiplication;
  const int64_t tasks = product.tasks(layer.node());
  layer.call("integer_batch_matmul",
             {tasks > 1 ? Layer::threads() : "Serial{}", layer.in(0), layer.in(1), layer.out(),
              text("BatchProduct{{{}, {}, {}, {}}}", left_zero, right_zero, float_literal(factor),
                   quantization_text(product.result.value_or(OutputQuantization{}))),
              std::to_string(tasks), layer.scratch()});
}

void emit_integer_normalize(const IntegerNormalize& norm, Layer& layer) {
  layer.include("ingot/kernels/integer/normalize.hpp");
  layer.call(text("integer_normalize<Norm::{}>", norm.kind == Norm::standard ? "standard" : "root_mean_square"),
             {rows_view(layer, layer.input(0)), std::to_string(norm.zero), float_literal(norm.epsilon),
              layer.pointer(layer.input(1)), layer.pointer(layer.input(2)), rows_view(layer, layer.output()),
              quantization_text(norm.result)});
}

void emit_lookup(const Lookup& lookup, Layer& layer) {
  layer.include("ingot/kernels/integer/ops.hpp");
  const std::vector<std::string> tensors = elementwise_views(layer, {layer.input(0), layer.output()});
  layer.call("look_up", {tensors[0], layer.constant(lookup.table), tensors[1]});
}

void emit_integer_softmax(const IntegerSoftmax& softmax, Layer& layer) {
  layer.include("ingot/kernels/integer/ops.hpp");
  std::vector<double> exponentials(256);
  for (int below = 0; below < 256; ++below) {
    // Denormal numbers are slow, and far too small to matter.
    exponentials[below] = std::exp(std::max(-below * double{softmax.input_scale}, -60.0));
  }
  layer.call("integer_softmax",
             {rows_view(layer, layer.input(0)),
              text("Exponentials{{{}, {}}}", float_literal(softmax.input_scale),
                   layer.constant(Tensor::of_reals(exponentials))),
              float_literal(softmax.factor), rows_view(layer, layer.output()), quantization_text(softmax.result)});
}

void emit_dynamic_range(const DynamicRange& /*range*/, Layer& layer) {
  layer.include("ingot/kernels/integer/dynamic_range.hpp");
  layer.call("dynamic_range", {layer.pointer(layer.input(0)), layer.number(element_count(layer.input(0).layout.shape)),
                               layer.pointer(layer.output(0)), layer.pointer(layer.output(1))});
}

} // namespace

void add_integer_layers(Emitters& emitters) {
  emitters.add<DynamicRange>(emit_dynamic_range);
  emitters.add<PackedIntegerConv>(emit_integer_conv);
  emitters.add<IntegerConv16>(emit_integer_conv16);
  emitters.add<IntegerPool>(emit_integer_pool);
  emitters.add<PixelSums>(emit_pixel_sums);
  emitters.add<IntegerAdd>(emit_add);
  emitters.add<IntegerMultiply>(emit_multiply);
  emitters.add<IntegerBatchMatMul>(emit_batch_matmul);
  emitters.add<IntegerNormalize>(emit_integer_normalize);
  emitters.add<Lookup>(emit_lookup);
  emitters.add<IntegerSoftmax>(emit_integer_softmax);
}

} // namespace ingot::translator
