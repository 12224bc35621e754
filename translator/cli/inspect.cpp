#include "cli/model_flags.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace ingot::cli {
namespace {

/// The pattern that pairs two names by their common end, which starts with a layer's number.
StatePair pattern_of(const std::string& output, const std::string& input) {
  const auto [in_output, in_input] = std::mismatch(output.rbegin(), output.rend(), input.rbegin(), input.rend());
  const size_t number = output.find_first_of("0123456789", output.rend() - in_output);
  if (number == std::string::npos) return {output, input};
  return {output.substr(0, number) + "*", input.substr(0, input.size() - (output.size() - number)) + "*"};
}

void suggest_states(const Model& model) {
  std::map<std::pair<std::string, std::string>, std::vector<Carried>> by_pattern;
  for (const Carried pair : likely_states(model)) {
    const auto [output, input] = pattern_of(model.outputs[pair.output].name, model.inputs[pair.input].name);
    by_pattern[{output, input}].push_back(pair);
  }
  std::vector<std::string> flags;
  const auto add = [&](const std::string& output, const std::string& input) {
    flags.push_back("--state " + shell_word(output + "=" + input));
  };
  for (const auto& [pattern, pairs] : by_pattern) {
    const std::string stem = pattern.first.substr(0, pattern.first.size() - 1);
    const auto fits = [&](const Port& port) { return port.name.starts_with(stem); };
    if (pairs.size() > 1 && std::ranges::count_if(model.outputs, fits) == std::ssize(pairs)) {
      add(pattern.first, pattern.second);
      continue;
    }
    for (const Carried pair : pairs) add(model.outputs[pair.output].name, model.inputs[pair.input].name);
  }
  if (!flags.empty())
    print_note("some outputs look like the next run's inputs; to keep them in the model, add " + join(flags, " "));
}

class Inspect : public Subcommand {
public:
  Help help() const override {
    return {"inspect", "Show a model's inputs, outputs, layers and costs", R"(Examples:
  ingot inspect digits.onnx
  ingot inspect detector.onnx --shape image=1x3x240x320 --optimize size --json
  ingot bench digits.onnx --json > times.json; ingot inspect digits.onnx --html --times times.json > digits.html)"};
  }

  Flags flags() override {
    const Flags own = {
        {"MODEL", "", "The .onnx or .tflite file", stores(model_)},
        {"--json", "", "Print JSON", sets(json_)},
        {"--html", "", "Print a web page, with a picture of the workspace", sets(html_)},
        {"--times", "FILE", "For --html: add the times that `bench --json` printed", stores(times_)},
    };
    return own + model_flags_.flags();
  }

  Exit run() override {
    if (json_ && html_) fail("choose one of --json and --html");
    if (!times_.empty() && !html_) fail("--times needs --html");
    const Source source = load_source(model_, model_flags_.signature);
    const Translation translation = translate_aloud(source, model_flags_.options_for(source));
    if (json_) {
      fmt::println("{}", json_text(report_json(translation.model, translation.generated), 2));
      return Exit::success;
    }
    if (html_) {
      const Times times = times_.empty() ? Times{} : read_times(times_, translation.generated.report);
      fmt::print("{}", report_html(model_.filename().string(), translation, times));
      return Exit::success;
    }
    print_layers(translation.generated.report);
    fmt::println("");
    print_float_layers(translation.model);
    print_summary(translation);
    suggest_states(translation.model);
    return Exit::success;
  }

private:
  std::filesystem::path model_;
  std::filesystem::path times_;
  bool json_ = false;
  bool html_ = false;
  ModelFlags model_flags_;
};

} // namespace

std::unique_ptr<Subcommand> inspect_command() { return std::make_unique<Inspect>(); }

} // namespace ingot::cli
