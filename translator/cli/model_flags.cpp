#include "cli/model_flags.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "cli/constant_value.hpp"
#include "cli/shape_text.hpp"
#include "frontend/onnx/custom/declarations.hpp"
#include "frontend/onnx/file/external_files.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace {

int64_t parse_bytes(const std::string& word) {
  const std::map<std::string, double> units = {{"", 1},       {"kB", 1e3},     {"MB", 1e6},    {"K", 0x1p10},
                                               {"M", 0x1p20}, {"KiB", 0x1p10}, {"MiB", 0x1p20}};
  const size_t end = std::min(word.find_first_not_of("0123456789."), word.size());
  const auto unit = units.find(word.substr(end));
  if (end == 0 || unit == units.end())
    fail("{} should be a number of bytes, or end in kB, MB, KiB or MiB", quoted_name(word));
  return std::llround(std::min(parse_amount(word.substr(0, end)) * unit->second, 0x1p62));
}

} // namespace

std::pair<std::string, std::string> split_assignment(const std::string& word, const std::vector<Declaration>& inputs) {
  size_t equals = 0;
  for (const Declaration& input : inputs) {
    if (word.starts_with(input.name + "=")) equals = std::max(equals, input.name.size());
  }
  if (equals == 0) equals = word.rfind('=');
  if (equals == std::string::npos || equals == 0) fail("{} should be a name, '=' and a value", quoted_name(word));
  return {word.substr(0, equals), word.substr(equals + 1)};
}

Flags ModelFlags::flags() {
  const auto shape = [this](const std::string& word) {
    const auto [name, extents] = split_assignment(word);
    options.shapes[name] = parse_shape(extents);
  };
  const auto dim = [this](const std::string& word) {
    const auto [name, range] = split_assignment(word);
    options.dims[name] = parse_range(range);
  };
  const auto state = [this](const std::string& word) {
    const auto [output, input] = split_assignment(word);
    options.states.push_back({output, input});
  };
  const auto stream = [this](const std::string& word) {
    const auto [name, block] = split_assignment(word);
    options.stream = {name, parse_range(block)};
  };
  const auto bound = [this](const std::string& word) {
    const auto [name, numbers] = split_assignment(word);
    Ints& bounds = options.bounds[name] = {};
    for (const ExtentChoice& extent : parse_shape(numbers)) {
      if (!extent.range) fail("{} is not a number", quoted_name(extent.name.empty() ? numbers : extent.name));
      bounds.push_back(extent.range->upper);
    }
    if (bounds.empty()) fail("{} lacks a number", quoted_name(word));
  };
  const auto iterations = [this](const std::string& word) { options.max_iterations = parse_integer(word, 0); };
  const auto goal = [this](const std::string& word) {
    options.goal = Goal(parse_choice(word, {"speed", "size"}));
    has_goal = true;
  };
  const auto precision = [this](const std::string& word) {
    options.precision = Precision(parse_choice(word, {"float32", "bfloat16"}));
  };
  const auto cache_type = [this](const std::string& word) {
    options.float16_caches = parse_choice(word, {"float32", "float16"}) == 1;
  };
  const auto ram = [this](const std::string& word) { options.max_ram = parse_bytes(word); };
  const auto weights = [this](const std::string& word) {
    options.weights = WeightStorage(parse_choice(word, {"auto", "header", "source", "file"}));
  };
  const auto skip = [this](const std::string& word) {
    std::vector<std::string> choices = pass_names();
    choices.emplace_back("all");
    options.skipped_passes.push_back(choices[parse_choice(word, choices)]);
  };
  const auto dump = [this](const std::string&) { options.dump = &std::cerr; };

  const Flags interface = {
      {"--shape", "INPUT=SHAPE...",
       "An input's extents, as numbers, ranges or names: 1x3x224x224, 1x288..576, batchx16", shape},
      {"--dim", "NAME=SIZE...", "Fix a named dimension (batch=1), or choose it at run time within a range (seq=1..256)",
       dim},
      {"--const", "INPUT=VALUE...", "Make an input a constant: 16000, [[1,2],[3,4]], or a .npy or .pb file",
       appends(constants)},
      {"--state", "OUTPUT=INPUT...",
       "Keep an output in the model, and feed it to this input on the next run; * pairs many: 'present.*=past.*'",
       state},
      {"--stream", "NAME=BLOCK",
       "Take a clip block by block along a named dimension: time=64, or time=1..256 for a block that varies", stream},
      {"--cache-type", "float32|float16", "How to store a state that is a cache of keys or values", cache_type},
      {"--signature", "KEY", "Which signature of a .tflite file to translate, if it has several", stores(signature)},
      {"--input", "TENSOR...", "Cut the graph: start at this tensor", appends(options.inputs)},
      {"--output", "TENSOR...", "Cut the graph: end at this tensor, or at a NumPy index of it: 'logits[:, -1]'",
       appends(options.outputs)},
      {"--bound", "TENSOR=N...",
       "The largest extent of a tensor that the data shapes (100, or 100x4), or the capacity of a sequence", bound},
      {"--max-iterations", "N", "The bound on loops whose trip count depends on the data", iterations},
      {"--custom-ops", "FILE...", "A JSON file that declares operators whose C++ functions you supply",
       appends(options.custom_operator_files)},
  };
  const Flags translation = {
      {"--optimize", "speed|size", "Use size for microcontrollers; speed, the default, for other CPUs", goal},
      {"--precision", "float32|bfloat16",
       "With bfloat16, large products round their factors: faster with AVX-512 BF16 or Arm's BF16", precision},
      {"--portable", "", "Put the builds for each instruction set in source files, to compile them in parallel",
       sets(options.portable)},
      {"--max-ram", "BYTES", "Fit the workspace, state, inputs and outputs into this, or fail: 40000, 48kB, 64KiB",
       ram},
      {"--weights", "header|source|file", "Where the weights go; by default in the header if small, else beside it",
       weights},
      {"--skip-pass", "NAME...", "Leave out one rewrite, or all", skip},
      {"--dump-passes", "", "Print the graph after each rewrite, to standard error", dump},
  };
  return grouped("Inputs and outputs", interface) + grouped("Translation", translation);
}

Options ModelFlags::options_for(const Source& source) const {
  Options complete = with_patterns_expanded(source, options);
  const std::vector<Declaration> inputs = declared_inputs(source);
  for (const std::string& word : constants) {
    try {
      const auto [name, value] = split_assignment(word, inputs);
      const auto declared = std::ranges::find(inputs, name, &Declaration::name);
      complete.constants[name] =
          constant_value(value, declared != inputs.end() ? *declared : Declaration{name, {}, {}});
    } catch (const Error& error) {
      fail("--const {}: {}", shell_word(word), error.what());
    }
  }
  for (const std::filesystem::path& file : files_read(source)) protect(file, "a file that the translation reads");
  for (const std::string& file : options.custom_operator_files) {
    if (!std::filesystem::is_regular_file(file)) continue; // A pipe can be read only once.
    for (const auto& header : custom_operator_headers(file)) protect(header, "the header of a custom operator");
  }
  return complete;
}

std::set<std::filesystem::path> ModelFlags::files_read(const Source& source) const {
  std::set<std::filesystem::path> files = external_files(source);
  files.insert(source.path);
  files.insert(options.custom_operator_files.begin(), options.custom_operator_files.end());
  for (const std::string& word : constants) files.insert(split_assignment(word, declared_inputs(source)).second);
  std::erase_if(files, [](const std::filesystem::path& file) {
    std::error_code is_no_path;
    return !std::filesystem::is_regular_file(file, is_no_path);
  });
  return files;
}

Translation translate_aloud(const Source& source, const Options& options) {
  Translation translation = [&] {
    const Progress progress("Translating");
    return translate(source, options);
  }();
  print_remarks(translation.model);
  return translation;
}

} // namespace ingot::cli
