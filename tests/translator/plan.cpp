// The checks that guard the passes and the planner must catch real faults.
#include <catch2/catch_test_macros.hpp>

#include "frontend/onnx/import.hpp"
#include "ir/evaluator.hpp"
#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"
#include "plan/check.hpp"
#include "run/data/tensors.hpp"
#include "run/verify/compare.hpp"

using namespace ingot::translator;

namespace {

Model example() {
  return import_model(parse_source(R"(
    <ir_version: 10, opset_import: ["" : 21]>
    g (float[4, 4] x) => (float[4, 8] y) {
      a = Exp(x)
      b = Softmax(a)
      t = Transpose(b)
      c = Softmax(t)
      d = Add(a, c)
      y = Concat<axis = 1>(d, b)
    })"),
                      {});
}

} // namespace

TEST_CASE("the plan's check accepts a sound plan and refuses each broken one") {
  const Model model = example();
  Plan steps = plan(*model.graph, {}, {});
  REQUIRE_NOTHROW(check_plan(*model.graph, steps));
  Buffer& long_lived = steps.buffers[steps.steps.front().outputs[0].buffer];
  Step& last = steps.steps.back();

  SECTION("live buffers overlap by one element") {
    for (const Buffer& other : steps.buffers) {
      if (other.kind == Buffer::Kind::workspace && other.first_step > long_lived.first_step &&
          other.first_step < long_lived.last_step) {
        long_lived.offset = other.offset + other.bytes - 4;
      }
    }
    steps.workspace_bytes += long_lived.bytes;
  }
  SECTION("the workspace is too small") { steps.workspace_bytes -= 4; }
  SECTION("a part of a concatenation is misplaced") {
    last.outputs[0].layout.offset = last.outputs[0].layout.offset + 1;
  }
  SECTION("a view is not transposed") { std::swap(last.inputs[0].layout.strides[0], last.inputs[0].layout.strides[1]); }
  SECTION("a step is lost") { steps.steps.pop_back(); }
  SECTION("the input is overwritten") { steps.steps.front().outputs[0] = steps.steps.front().inputs[0]; }
  CHECK_THROWS_AS(check_plan(*model.graph, steps), std::logic_error);
}

TEST_CASE("a broken pass is caught") {
  const Model model = example();
  const std::vector<Tensor> inputs{random_tensor(DType::f32, {4, 4}, 1)};
  const Tensor expected = evaluate(*model.graph, inputs)[0];

  SECTION("by the evaluator if it changes values") {
    REQUIRE(rewrite(*model.graph,
                    value_rule([](Value x) { return x.from<Transpose>() != nullptr ? x.operand(0) : Value{}; })));
    CHECK_FALSE(compare(evaluate(*model.graph, inputs)[0], expected, {}).matches);
  }
  SECTION("by the rewriter if it changes a type") {
    const auto flatten = [](Value x) { return x.from<Transpose>() != nullptr ? reshape(x.operand(0), {16}) : Value{}; };
    CHECK_THROWS_AS(rewrite(*model.graph, value_rule(flatten)), std::logic_error);
  }
}
