// A call of the C ABI, for the summary and for the examples of packages.
#include "emit/api/names.hpp"
#include "emit/api/parts.hpp"

namespace ingot::translator {

Words CUsage::lines() const { return declarations + Words{""} + once + each_run; }

CUsage c_usage(const Interface& api) {
  const std::string& name = api.options.name;
  const std::string prefix = uppercase(name);
  const OwnNames& own = api.own;
  CUsage usage;
  usage.declarations = {"#include <stdalign.h>", "", text("#include \"{}.h\"", name), "",
                        text("alignas({0}_WORKSPACE_ALIGN) static unsigned char {1}[{2}];", prefix, own.workspace,
                             api.report.workspace_bytes > 0 ? prefix + "_WORKSPACE_BYTES" : "1")};
  Words arguments{own.workspace};
  if (api.fingerprint) {
    usage.declarations.push_back(text("static {0}_weights {1}; /* Set by {0}_load_weights. */", name, own.weights));
    arguments.push_back("&" + own.weights);
  }
  if (!api.states.empty()) {
    usage.declarations.push_back(text("static {}_state {};", name, own.state));
    usage.once.push_back(text("{}_reset(&{});", name, own.state));
    arguments.push_back("&" + own.state);
  }
  for (const ApiSize& size : api.chosen_sizes()) arguments.push_back(std::to_string(size.symbol->upper));
  const auto add = [&](const ApiTensor& tensor, const std::map<size_t, int64_t>& rooms) {
    const std::string type = c_type(tensor.stored.dtype);
    // The prefix keeps the name apart from those of the platform.
    const std::string& variable = arguments.emplace_back(text("{}_{}", name, tensor.name));
    if (rooms.contains(tensor.position)) {
      usage.each_run.push_back(text("{}* {} = {}_tensor_{}({});", type, variable, name, tensor.name, own.workspace));
    } else {
      usage.declarations.push_back(
          text("static {} {}[{}];", type, variable, std::max<int64_t>(max_count(tensor.stored.shape), 1)));
    }
  };
  for (const ApiTensor& input : api.inputs) add(input, api.report.input_offsets);
  for (const ApiTensor& output : api.outputs) add(output, api.report.output_offsets);
  if (!api.varying_outputs().empty()) arguments.emplace_back("NULL");
  usage.each_run.emplace_back("/* Fill the inputs here. */");
  usage.each_run.push_back(text("int status = {}_run({});", name, join(arguments)));
  return usage;
}

} // namespace ingot::translator
