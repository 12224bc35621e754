// The kernels that move elements by position: gather, update_cache, write_ring, pad and resample.
#include "emit/functor.hpp"
#include "emit/literals.hpp"
#include "emit/quantization.hpp"
#include "ops/indexing/cache_update.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/ring.hpp"
#include "ops/integer/integer_resample.hpp"

namespace ingot::translator {
namespace {

void emit_gather(const Gather& gather, Layer& layer) {
  const Shape rows = around_axis(layer.input(0).layout.shape, gather.axis);
  const Dim count = element_count(layer.input(1).layout.shape);
  layer.include("ingot/kernels/indexing/gather.hpp");
  layer.try_call("gather", {layer.view(layer.input(0), rows), layer.view(layer.input(1), {count}),
                            layer.view(layer.output(), {rows[0], count, rows[2]})});
}

void emit_cache_update(const CacheUpdate& update, Layer& layer) {
  const auto heads = [&](const Place& place) {
    return layer.view(place, update.as_heads(place.layout.shape, layer.input(2).layout.shape[0]));
  };
  layer.include("ingot/kernels/indexing/update_cache.hpp");
  layer.call("update_cache", {heads(layer.input(0)), heads(layer.input(1)), layer.pointer(layer.input(2)),
                              layer.number(update.cleared), heads(layer.output())});
}

void emit_ring_write(const RingWrite& write, Layer& layer) {
  const auto steps = [&](const Place& place) {
    const Shape& shape = place.layout.shape;
    return layer.view(place, {shape[0], element_count(shape, 1, std::ssize(shape))});
  };
  layer.include("ingot/kernels/indexing/ring.hpp");
  layer.call(text("write_ring<Padding::{}>", to_string(write.padding)),
             {steps(layer.output()), text("{{{}, {}, {}}}", layer.number(write.offset), write.history, write.period),
              steps(layer.input(1)), steps(layer.input(2)), layer.number(write.settled), layer.number(write.early)});
}

struct PaddedAxes {
  Shape in;
  Shape out;
  Shape before;

  PaddedAxes joined_to_previous(int64_t axis) const {
    PaddedAxes result = *this;
    for (Shape* sizes : {&result.in, &result.out, &result.before}) {
      (*sizes)[axis - 1] = (*sizes)[axis - 1] * in[axis];
      sizes->erase(sizes->begin() + axis);
    }
    return result;
  }
};

/// Joins each axis without padding to the one before it, wherever the kernel then does the same in longer runs.
PaddedAxes fewest_axes(const Pad& pad, const Layout& in, const Layout& out) {
  PaddedAxes axes{in.shape, out.shape, pad.before};
  for (int64_t axis = std::ssize(axes.in) - 1; axis > 0; --axis) {
    const bool repeats_elements = pad.padding != Padding::constant && axes.in[axis - 1] != axes.out[axis - 1];
    if (axes.in[axis] != axes.out[axis] || repeats_elements) continue;
    const PaddedAxes joined = axes.joined_to_previous(axis);
    const std::optional<Layout> from = in.reshaped(joined.in);
    const std::optional<Layout> to = out.reshaped(joined.out);
    if (from && to && from->has_unit_inner_stride() && to->has_unit_inner_stride()) axes = joined;
  }
  return axes;
}

void emit_pad(const Pad& pad, Layer& layer) {
  const PaddedAxes axes = fewest_axes(pad, layer.input(0).layout, layer.output().layout);
  std::vector<std::string> arguments{layer.view(layer.input(0), axes.in), layer.view(layer.output(), axes.out),
                                     layer.dims(axes.before)};
  if (pad.padding == Padding::constant) {
    const Tensor* filler = layer.node().inputs[1].constant();
    const bool is_number = filler != nullptr && (filler->dtype() == DType::f32 || is_integer(filler->dtype()));
    arguments.push_back(is_number ? element_expression(*filler, 0) : text("*({})", layer.pointer(layer.input(1))));
  }
  layer.include("ingot/kernels/indexing/pad.hpp");
  layer.call(text("pad<Padding::{}>", to_string(pad.padding)), arguments);
}

/// The tables of the rows or the columns. A missing second axis has one column, which stays as it is.
std::string tables_text(const Resample& resize, Layer& layer, size_t axis) {
  const bool exists = axis < resize.sizes.size();
  std::string indices = exists ? layer.pointer(layer.input(1 + axis)) : layer.constant(Tensor(DType::i32, {1}));
  if (resize.taps.empty()) return indices;
  const std::string weights = exists ? layer.pointer(layer.input(1 + resize.sizes.size() + axis))
                                     : layer.constant(Tensor::of_reals({1}, layer.node().inputs.back().dtype()));
  return text("taps({}, {}, {})", indices, weights, layer.extent(exists ? resize.taps[axis] : 1));
}

std::vector<std::string> resample_arguments(const Resample& resize, Layer& layer) {
  const auto images = [&](const Place& place) { return layer.view(place, resize.as_images(place.layout.shape)); };
  return {threads_for(element_count(layer.output().layout.shape)), images(layer.input(0)),
          tables_text(resize, layer, 0), tables_text(resize, layer, 1), images(layer.output())};
}

void emit_resample(const Resample& resize, Layer& layer) {
  layer.include("ingot/kernels/vision/resample.hpp");
  layer.call("resample", resample_arguments(resize, layer));
}

void emit_integer_resample(const IntegerResample& blend, Layer& layer) {
  layer.include("ingot/kernels/integer/resample.hpp");
  std::vector<std::string> arguments = resample_arguments(blend.resize, layer);
  arguments.push_back(text("Summand{{{}, {}}}", float_literal(blend.input.factor), blend.input.zero));
  arguments.push_back(quantization_text(blend.result));
  layer.call("integer_resample", arguments);
}

} // namespace

void add_indexing_layers(Emitters& emitters) {
  emitters.add<Gather>(emit_gather);
  emitters.add<CacheUpdate>(emit_cache_update);
  emitters.add<RingWrite>(emit_ring_write);
  emitters.add<Pad>(emit_pad);
  emitters.add<Resample>(emit_resample);
  emitters.add<IntegerResample>(emit_integer_resample);
}

} // namespace ingot::translator
