#include "cli/model_flags.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace ingot::cli {
namespace {

void suggest_states(const Model& model) {
  std::vector<std::string> flags;
  for (const Carried pair : likely_states(model)) {
    flags.push_back("--state " + shell_word(model.outputs[pair.output].name + "=" + model.inputs[pair.input].name));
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
        {"MODEL", "", "The .onnx file", stores(model_)},
        {"--json", "", "Print JSON", sets(json_)},
        {"--html", "", "Print a web page, with a picture of the workspace", sets(html_)},
        {"--times", "FILE", "For --html: add the times that `bench --json` printed", stores(times_)},
    };
    return own + model_flags_.flags();
  }

  Exit run() override {
    if (json_ && html_) fail("choose one of --json and --html");
    if (!times_.empty() && !html_) fail("--times needs --html");
    const Source source = load_source(model_);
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
