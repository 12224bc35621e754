// Gives each primitive that has several kernels, or packed weights, the one that suits the target.
#include "lower/layers/blocks.hpp"
#include "lower/layers/dense.hpp"
#include "lower/selection.hpp"
#include "ops/dense/pool.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/reduction/reduce.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// A pool with one window over all of each image is a reduction.
Value select_pool(const Pool& layer, Value x) {
  if (layer.pooling == Pooling::arg_max || !layer.epilogue.empty()) return {};
  for (int64_t i = 0; i < layer.window.rank(); ++i) {
    const WindowAxis& axis = layer.window.axes[i];
    if (axis.outputs != 1 || axis.pad != 0 || axis.dilation != 1 || x.dim(i + 1) != axis.taps) return {};
  }
  const Fold fold = layer.pooling == Pooling::max ? Fold::max : layer.pooling == Pooling::sum ? Fold::sum : Fold::mean;
  return reduce(x, fold, axis_range(1, x.rank() - 1));
}

Values select_recurrent(const Recurrent& layer, const Values& inputs) {
  const int64_t hidden = inputs[1].dim(0).value();
  const int64_t columns = inputs[1].dim(1).value();
  return add_packed(PanelRecurrent(layer, {columns, layer.cell == Cell::gru ? columns - hidden : columns}), inputs);
}

Value select_kernel(Value x, const Target& target) {
  const Values& inputs = x.node->inputs;
  if (const auto* conv = x.from<Conv>()) return select_conv(*conv, inputs, target);
  if (x.from<PanelMatMul>() != nullptr) return {};
  if (const auto* product = x.from<MatMul>()) return select_matmul(*product, inputs, target);
  if (const auto* layer = x.from<Pool>()) return select_pool(*layer, inputs[0]);
  if (x.from<IntegerConv>() != nullptr) return select_integer_conv(x, target);
  if (x.from<BlockGather>() != nullptr) return select_block_gather(x, target);
  return x.from<WeightOnlyMatMul>() != nullptr ? select_weight_only_matmul(x, target) : Value{};
}

} // namespace

bool select_kernels(Graph& graph, const Options& options) {
  const Target target = target_of(options);
  const RewriteRule of_one_output = value_rule([&](Value x) { return select_kernel(x, target); });
  return rewrite(graph, [&](Node& node) {
    const auto* recurrent = node.as<Recurrent>();
    return recurrent != nullptr ? select_recurrent(*recurrent, node.inputs) : of_one_output(node);
  });
}

} // namespace ingot::translator
