#include "four_ways.hpp"

#include <catch2/catch_test_macros.hpp>

#include "graph/node.hpp"
#include "run/program.hpp"
#include "run/verify/compare.hpp"
#include "run/verify/onnx_runtime.hpp"
#include "support/files.hpp"

namespace test {
namespace {

namespace graph = ingot::graph;
using namespace ingot::translator;
using graph::ArrayAccess;

Tensor expected_tensor(const Expectation& expectation) {
  const Tensor given = ArrayAccess::to_tensor(expectation.values);
  Tensor converted(static_cast<DType>(expectation.expression.dtype()), given.sizes());
  for (int64_t i = 0; i < given.count(); ++i) converted.set_real(i, given.real(i));
  return converted;
}

void check_claimed_shape(const Expectation& expectation) {
  const graph::Shape& claimed = expectation.expression.shape();
  const Ints& sizes = expectation.values.sizes();
  INFO(graph::to_string(claimed) << " should be " << to_string(sizes));
  CHECK(std::ranges::equal(claimed, sizes, [](const auto& a, int64_t b) { return a.size.value_or(b) == b; }));
}

NamedTensors run_compiled(const Source& source, const NamedTensors& inputs) {
  const Options options = with_shapes_of(inputs, source, {.max_iterations = 100});
  ProgramSettings settings;
  settings.toolchain.flags = {"-O1", "-DINGOT_SCALAR"};
  const Unit unit = make_unit(import_model(source, options), options, settings);
  return Program({&unit}, settings).run(unit, inputs).outputs;
}

} // namespace

void check_all_ways(const std::vector<Expectation>& expectations, const graph::Feeds& inputs, const Ways& ways) {
  std::vector<graph::Output> outputs;
  std::vector<std::string> names;
  for (const Expectation& expectation : expectations) {
    names.push_back(text("y{}", names.size()));
    outputs.push_back({names.back(), expectation.expression});
  }
  const TemporaryFolder folder;
  graph::save(graph::to_onnx(outputs, ways.saving), folder.path() / "model.onnx");
  const Source source = load_source(folder.path() / "model.onnx");
  NamedTensors tensors;
  for (const Declaration& input : declared_inputs(source))
    tensors[input.name] = ArrayAccess::to_tensor(inputs.at(input.name));

  std::map<std::string, NamedTensors> results{{"ONNX Runtime", run_onnx_runtime(source, tensors, names)}};
  for (const auto& [name, expression] : outputs)
    results["evaluation"][name] = ArrayAccess::to_tensor(expression.evaluate(inputs));
  if (ways.compiled) results["generated code"] = run_compiled(source, tensors);

  for (size_t i = 0; i < names.size(); ++i) {
    INFO("expression " << i);
    check_claimed_shape(expectations[i]);
    for (const auto& [way, actual] : results) {
      const Comparison comparison = compare(actual.at(names[i]), expected_tensor(expectations[i]), {1e-4, {}});
      INFO(way << ": " << comparison.problem);
      CHECK(comparison.matches);
    }
  }
}

std::string complaint(const std::function<void()>& build) {
  try {
    build();
  } catch (const graph::Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

} // namespace test
