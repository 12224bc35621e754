// Hands a model to the translator.
#include <algorithm>

#include "emit/api/names.hpp"
#include "emit/output_folder.hpp"
#include "node.hpp"
#include "run/program.hpp"

namespace ingot::graph {
namespace {

/// Named dimensions must agree throughout, so `sizes` remembers them.
void require_fit(const translator::Declaration& input, const Array& array, translator::Bindings& sizes) {
  const auto fits = [&](const translator::DeclaredExtent& extent, int64_t size) {
    return extent.size ? *extent.size == size
                       : extent.name.empty() || sizes.try_emplace(extent.name, size).first->second == size;
  };
  if (input.dtype == static_cast<translator::DType>(array.dtype()) &&
      (!input.shape || std::ranges::equal(*input.shape, array.sizes(), fits))) {
    return;
  }
  Shape declared;
  for (const auto& extent : input.shape.value_or(std::vector<translator::DeclaredExtent>{}))
    declared.push_back(extent.size ? Extent(*extent.size) : Extent(extent.name));
  fail("the input {} is {}{}, but its value is {}{}", quoted_name(input.name),
       input.dtype ? translator::to_string(*input.dtype) : "no tensor", to_string(declared), to_string(array.dtype()),
       translator::to_string(array.sizes()));
}

translator::Options translator_options(const CompileOptions& chosen) {
  if (translator::model_identifier(chosen.name, chosen.c_api) != chosen.name) {
    fail("{} cannot name a namespace and C functions; try {}", quoted_name(chosen.name),
         translator::model_identifier(chosen.name, chosen.c_api));
  }
  translator::Options options;
  options.name = chosen.name;
  for (const auto& [name, range] : chosen.dims) {
    if (range.lower < 0 || range.upper < range.lower)
      fail("the dimension {} cannot run from {} to {}", quoted_name(name), range.lower, range.upper);
    options.dims[name] = {range.lower, range.upper};
  }
  for (const auto& [output, input] : chosen.states) options.states.push_back({output, input});
  options.max_iterations = chosen.max_iterations;
  options.custom_operator_files = chosen.custom_ops;
  options.goal = chosen.optimize_size ? translator::Goal::size : translator::Goal::speed;
  options.c_api = chosen.c_api;
  return options;
}

} // namespace

std::vector<Array> Model::evaluate(const Feeds& inputs) const {
  std::vector<Array> outputs;
  explaining("", [&] {
    // As constants, the inputs may also decide shapes and trip counts.
    translator::Options options;
    translator::Bindings sizes;
    for (const translator::Declaration& input : declared_inputs(data_->source)) {
      const auto given = inputs.find(input.name);
      if (given == inputs.end()) fail("the input {} has no value", quoted_name(input.name));
      require_fit(input, given->second, sizes);
      options.constants[input.name] = ArrayAccess::to_tensor(given->second);
    }
    for (const auto& [name, array] : inputs) {
      if (!options.constants.contains(name)) fail("the model has no input {}", quoted_name(name));
    }
    const translator::Model model = translator::import_model(data_->source, options);
    for (const translator::Port& port : model.outputs) {
      if (port.part != translator::Port::Part::tensor) fail("the output {} is not a tensor", quoted_name(port.name));
    }
    const translator::NamedTensors results = translator::evaluate_model(model, {});
    for (const translator::Declaration& output : declared_outputs(data_->source))
      outputs.push_back(ArrayAccess::of(results.at(output.name)));
  });
  return outputs;
}

Compiled compile(const Model& model, const std::string& folder, const CompileOptions& options) {
  Compiled compiled{};
  explaining("", [&] {
    const translator::Source& source = VarAccess::source(model);
    const auto [translated, generated] =
        translator::translate(source, with_patterns_expanded(source, translator_options(options)));
    const translator::OutputFolder output(folder, options.name, generated.files);
    output.write();
    for (const translator::FileToWrite& file : output.files()) compiled.files.push_back(file.path.string());
    for (const translator::LayerReport& layer : generated.report.layers) compiled.kernels.push_back(layer.kernel);
    compiled.workspace_bytes = generated.report.workspace_bytes;
    compiled.remarks = translated.notes;
    compiled.remarks.insert(compiled.remarks.end(), translated.warnings.begin(), translated.warnings.end());
  });
  return compiled;
}

} // namespace ingot::graph
