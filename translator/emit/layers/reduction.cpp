// Reductions, softmax and the normalisations.
#include <array>

#include "emit/functor.hpp"
#include "emit/literals.hpp"
#include "ops/reduction/normalize.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"

namespace ingot::translator {
namespace {

struct ReductionOperands {
  std::vector<std::string> arguments; ///< The result, and then all operands.
  int64_t folded;
};

ReductionOperands arrange(Layer& layer, const Ints& axes) {
  std::vector<Place> places{layer.input(0), layer.output()};
  for (size_t i = 1; i < layer.node().inputs.size(); ++i) places.push_back(layer.input(i));
  const ReductionLayouts arranged = arrange_for_reduction(layouts_of(places), axes);
  std::vector<std::string> arguments = views(layer, places, arranged.layouts);
  std::swap(arguments[0], arguments[1]);
  return {arguments, arranged.folded};
}

std::string threads_of(const Layer& layer) { return threads_for(element_count(layer.input(0).layout.shape)); }

std::string_view fold_name(Fold fold) {
  static constexpr std::array names{"Sum", "Mean", "SumOfSquares", "Product", "Maximum", "Minimum"};
  return names[static_cast<size_t>(fold)];
}

void emit_reduce(const Reduce& reduce, Layer& layer) {
  const ReductionOperands operands = arrange(layer, reduce.axes);
  layer.include("ingot/kernels/reduce.hpp");
  layer.call(text("reduce<{}, {}>", fold_name(reduce.fold), operands.folded), operands.arguments);
}

void emit_arg_reduce(const ArgReduce& reduce, Layer& layer) {
  layer.include("ingot/kernels/reduce.hpp");
  layer.call(text("arg_reduce<{}{}>", fold_name(reduce.fold), reduce.tie == Tie::last ? ", Tie::last" : ""),
             arrange(layer, {reduce.axis}).arguments);
}

void emit_softmax(const Softmax& softmax, Layer& layer) {
  const ReductionOperands operands = arrange(layer, {softmax.axis});
  layer.include("ingot/kernels/softmax.hpp");
  constexpr int64_t cost = 40;
  const std::string threads = layer.must_call(cost) ? "OutOfLine{}" : threads_of(layer);
  layer.call(std::string(softmax.name()), {threads, operands.arguments[0], operands.arguments[1]});
}

void emit_normalize(const Normalize& normalize, Layer& layer) {
  ReductionOperands operands = arrange(layer, normalize.axes);
  operands.arguments.insert(operands.arguments.begin(),
                            {threads_of(layer), float_literal(static_cast<float>(normalize.epsilon))});
  layer.include("ingot/kernels/normalize.hpp");
  layer.call(text("normalize<Norm::{}, {}, {}>", normalize.kind == Norm::standard ? "standard" : "root_mean_square",
                  operands.folded,
                  normalize.epilogue.empty() ? "Unscaled" : functor_name(layer, normalize.epilogue.program)),
             operands.arguments);
}

} // namespace

void add_reduction_layers(Emitters& emitters) {
  emitters.add<Reduce>(emit_reduce);
  emitters.add<ArgReduce>(emit_arg_reduce);
  emitters.add<Softmax>(emit_softmax);
  emitters.add<Normalize>(emit_normalize);
}

} // namespace ingot::translator
