#include "cli/program_flags.hpp"
#include "frontend/onnx/file/external_files.hpp"
#include "report/quantization.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"
#include "run/supervisor.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace {

double parse_budget(const std::string& word) {
  const bool is_percent = word.ends_with('%');
  const double share = is_percent ? parse_amount(word.substr(0, word.size() - 1)) / 100 : parse_amount(word);
  if (share <= 0 || (share > 1 && !is_percent))
    fail("{} should be a share above zero, such as 0.05 or 5%", quoted_name(word));
  return share;
}

int64_t bytes_on_disk(const Source& source) {
  std::set<std::filesystem::path> files = external_files(source);
  files.insert(source.path);
  int64_t bytes = 0;
  for (const std::filesystem::path& file : files) {
    if (std::filesystem::is_regular_file(file)) bytes += int64_t(std::filesystem::file_size(file));
  }
  return bytes;
}

class QuantizeCommand : public Subcommand {
public:
  Help help() const override {
    return {
        "quantize", "Make a model faster and smaller with 8-bit integers, within a budget for its error",
        R"(It calibrates on two thirds of the samples and measures the error on the others. Layers stay in float if they are too
sensitive, or would not get faster on the processor that --cxxflags is for. The result is standard ONNX.

Examples:
  ingot quantize resnet.onnx --data photos -o resnet_int8.onnx
  ingot quantize kws.onnx --data clips.npy --max-error 2% --optimize size --int8-io -o kws_int8.onnx
  ingot quantize bert.onnx --weights-only int4 -o bert_int4.onnx)"};
  }

  Flags flags() override {
    const auto budget = [this](const std::string& word) { settings_.max_error = parse_budget(word); };
    const auto format = [this](const std::string& word) {
      settings_.weights_only = quantizer::Format(parse_choice(word, {"int4", "int8", "float16"}));
    };
    const Flags own = {
        {"MODEL", "", "The .onnx or .tflite file", stores(model_)},
        {"-o,--output-file", "FILE", "The .onnx file to write", stores(output_)},
        {"--data", "DIR", "A folder for each sample, or a .npy or .npz file of samples for each input", stores(data_)},
        {"--max-error", "SHARE", "The budget for each output's relative RMS error; 5% by default", budget},
        {"--weights-only", "int8|int4|float16", "Narrow only the weights, which needs no data", format},
        {"--int8-io", "", "Make the float inputs and outputs int8 too, for firmware", sets(settings_.int8_ports)},
        {"--json", "", "Print JSON", sets(json_)},
        {"--html", "", "Print a web page, with the error of each layer", sets(html_)},
    };
    return own + model_flags_.flags() + grouped("Building and running", compiler_flags(settings_.toolchain));
  }

  Exit run() override {
    check_flags();
    supervise();
    const Source source = load_source(model_, model_flags_.signature);
    QuantizationReport report{quantize(source), output_, bytes_on_disk(source), 0};
    report.bytes = quantizer::write_model(report.outcome.model, output_);
    for (const std::string& note : report.outcome.notes) print_note(note);
    if (json_) {
      fmt::println("{}", json_text(quantization_json(report), 2));
    } else if (html_) {
      fmt::print("{}", quantization_html(report));
    } else {
      print_quantization(report);
    }
    return Exit::success;
  }

private:
  void check_flags() const {
    if (json_ && html_) fail("choose one of --json and --html");
    if (output_.empty() || std::filesystem::is_directory(output_)) fail("name the file to write with -o");
    if (settings_.weights_only && settings_.int8_ports) fail("choose one of --weights-only and --int8-io");
    if (!data_.empty()) return;
    if (!settings_.weights_only) fail("give samples to calibrate on with --data, or choose --weights-only");
    if (settings_.max_error) fail("--max-error needs samples to measure the error on; give them with --data");
  }

  quantizer::QuantizedModel quantize(const Source& source) const {
    Options options = model_flags_.options_for(source);
    options.stream.reset(); // A stream gives the whole clip's results, so whole clips calibrate it.
    quantizer::Samples samples;
    if (!data_.empty()) {
      samples = quantizer::read_samples(data_, source, options);
      options = quantizer::with_shapes_of(samples, source, options);
      print_remarks(import_for(samples[0].inputs, source, options));
    }
    require_unprotected(output_);
    std::optional<Progress> progress;
    quantizer::Settings settings = settings_;
    settings.on_step = [&](const std::string& step) { progress.emplace(step); };
    return quantizer::quantize_model(source, options, std::move(samples), settings);
  }

  std::filesystem::path model_;
  std::filesystem::path output_;
  std::filesystem::path data_;
  bool json_ = false;
  bool html_ = false;
  quantizer::Settings settings_;
  ModelFlags model_flags_;
};

} // namespace

std::unique_ptr<Subcommand> quantize_command() { return std::make_unique<QuantizeCommand>(); }

} // namespace ingot::cli
