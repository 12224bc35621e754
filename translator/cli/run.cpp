#include <algorithm>
#include <list>

#include "cli/constant_value.hpp"
#include "cli/program_flags.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"
#include "run/data/npy.hpp"
#include "run/data/runs.hpp"
#include "run/supervisor.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;
namespace {

class Run : public Subcommand {
public:
  Help help() const override {
    return {"run", "Build a model and run it on inputs from files",
            R"(Writes output_0.npy, output_1.npy and so on; a sequence gives output_0_0.npy, output_0_1.npy and so on.

Examples:
  ingot run digits.onnx image.npy -o scores.npy
  ingot run vad.onnx input=audio.npy state=0 sr=16000 -o results
  ingot run amplifier.onnx clip.npy --stream time=64 -o amplified.npy
  ingot run model.onnx --data test_data_set_0 -o results)"};
  }

  Flags flags() override {
    const Flags own = {
        {"MODEL", "", "The .onnx or .tflite file", stores(model_)},
        {"[INPUTS]", "...", "Files (.npy or .pb) in the order of the inputs, or NAME=FILE, or NAME=VALUE",
         appends(inputs_)},
        {"--data", "DIR", "A folder with input_0.npy or input_0.pb and so on, or with NAME.npy", stores(data_)},
        {"-o,--output-dir", "DIR", "Where to write; the current folder by default. For one output, may be a .npy file",
         stores(destination_)},
        {"--evaluate", "", "Use the translator's evaluator, which is slow but needs no compiler", sets(evaluate_)},
    };
    return own + model_flags_.flags() + program_flags(settings_);
  }

  Exit run() override {
    supervise();
    const Source source = load_source(model_, model_flags_.signature);
    Options options = model_flags_.options_for(source);
    const NamedTensors inputs = read_inputs(source, options);
    Model model = import_for(inputs, source, options);
    print_remarks(model);
    if (!options.stream) bind_inputs(model, split_runs(model, inputs)[0]);
    const std::vector<std::string> names = output_names(model);
    if (destination_.extension() == ".npy" && names.size() != 1) {
      fail("-o: the model has {} outputs, so give a folder", names.size());
    }
    guard_expected_outputs(source, options);
    save(names, compute(std::move(model), options, inputs));
    return Exit::success;
  }

private:
  NamedTensors read_inputs(const Source& source, const Options& options) const {
    NamedTensors inputs;
    std::vector<Declaration> unnamed = numbered_inputs(source, options);
    std::erase_if(unnamed, [&](const Declaration& input) { return options.constants.contains(input.name); });
    std::vector<std::string> files;
    for (const std::string& word : inputs_) {
      std::error_code too_long;
      if (word.find('=') == std::string::npos || fs::exists(word, too_long)) {
        files.push_back(word);
        continue;
      }
      const auto [name, value] = split_assignment(word, unnamed);
      const auto input = std::ranges::find(unnamed, name, &Declaration::name);
      if (input == unnamed.end()) fail("the model has no input {} that is still to be given", quoted_name(name));
      inputs[name] = constant_value(value, *input);
      unnamed.erase(input);
    }
    if (files.size() > unnamed.size()) fail("{} is one file more than the model has inputs", files[unnamed.size()]);
    for (size_t i = 0; i < files.size(); ++i) inputs[unnamed[i].name] = read_tensor(files[i], unnamed[i].dtype);
    if (!data_.empty()) inputs.merge(read_inputs_in(data_, source, options));
    return inputs;
  }

  void guard_expected_outputs(const Source& source, const Options& options) const {
    const bool is_file = destination_.extension() == ".npy";
    const fs::path folder = is_file ? fs::weakly_canonical(fs::absolute(destination_)).parent_path() : destination_;
    protect_expected_outputs(folder);
    protect_foreign_outputs(folder, source, options);
    if (data_.empty()) return;
    protect_expected_outputs(data_);
    std::error_code missing;
    const bool starts_numbering = (!is_file || destination_.stem() == "output_0") &&
                                  fs::equivalent(folder, data_, missing) && !fs::exists(folder / "output_0.npy") &&
                                  !fs::exists(folder / "output_0.pb");
    for (const fs::path& file : expected_output_files(data_, source, options)) {
      protect(file, "an expected output of its data folder");
      if (starts_numbering)
        fail("output_0.npy would be read in place of the expected output {}; give -o another folder", file.string());
    }
  }

  NamedTensors compute(Model model, const Options& options, const NamedTensors& inputs) const {
    const Progress progress(evaluate_ ? "Evaluating" : "Building and running");
    if (evaluate_) {
      optimize(model, options);
      return evaluate_model(model, inputs);
    }
    const Unit unit = make_unit(std::move(model), options, settings_);
    return Program({&unit}, settings_).run(unit, inputs).outputs;
  }

  void save(const std::vector<std::string>& names, const NamedTensors& outputs) const {
    std::list<std::string> contents;
    std::vector<FileToWrite> files;
    std::vector<std::vector<std::string>> rows;
    const auto add = [&](const std::string& key, const fs::path& path) {
      files.push_back({path.lexically_normal(), contents.emplace_back(to_npy(outputs.at(key)))});
      rows.push_back({key, to_string(outputs.at(key).type()), files.back().path.string()});
    };
    const bool is_file = destination_.extension() == ".npy";
    for (size_t i = 0; i < names.size(); ++i) {
      if (outputs.contains(names[i])) add(names[i], is_file ? destination_ : destination_ / text("output_{}.npy", i));
      if (!outputs.contains(length_key(names[i]))) continue;
      if (is_file) fail("-o: the output is a sequence, so give a folder");
      for (int64_t j = 0; j < outputs.at(length_key(names[i])).integer(0); ++j) {
        add(element_key(names[i], j), destination_ / text("output_{}_{}.npy", i, j));
      }
    }
    write_files(files);
    print_table(rows, "<<<");
  }

  fs::path model_;
  std::vector<std::string> inputs_;
  fs::path data_;
  fs::path destination_ = ".";
  bool evaluate_ = false;
  ModelFlags model_flags_;
  ProgramSettings settings_;
};

} // namespace

std::unique_ptr<Subcommand> run_command() { return std::make_unique<Run>(); }

} // namespace ingot::cli
