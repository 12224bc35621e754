// The forms of GELU that ONNX Runtime's optimiser leaves in files.
#include "frontend/onnx/call.hpp"
#include "ops/dense/matmul.hpp"

namespace ingot::translator {
namespace {

Value biased(Value x, Value bias) { return bias ? x + bias : x; }

} // namespace

void add_gelu_ops(Operators& ops) {
  ops.add("Gelu", microsoft(), [](Call& c) { return gelu(c[0]); });
  ops.add("BiasGelu", microsoft(), [](Call& c) { return gelu(c[0] + c[1]); });
  ops.add("FastGelu", microsoft(), [](Call& c) { return gelu_tanh(biased(c[0], c.optional(1))); });
  ops.add("GemmFastGelu", microsoft(), [](Call& c) { return gelu_tanh(biased(matmul(c[0], c[1]), c.optional(2))); });
  ops.add("QuickGelu", microsoft(), [](Call& c) { return c[0] * sigmoid(c[0] * c.real("alpha", 1.702)); });
  ops.add("BiasSplitGelu", microsoft(), [](Call& c) {
    const Dim half = floor_div(c[0].dim(-1), 2);
    const Values halves = split(c[0] + c[1], -1, {half, half});
    return halves[0] * gelu(halves[1]);
  });
}

} // namespace ingot::translator
