#include "cli/depfile.hpp"
#include "cli/report_json.hpp"
#include "cli/standalone.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"
#include "emit/api/names.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace {

class Compile : public Subcommand {
public:
  Help help() const override {
    return {"compile", "Translate a model into a C++ header", R"(Examples:
  ingot compile digits.onnx -o generated
  ingot compile bert.onnx -o generated --dim batch=1 --dim sequence=1..256
  ingot compile vad.onnx -o generated --c-api --shape input=1x576 --shape state=2x1x128 \
      --const sr=16000 --state stateN=state)"};
  }

  Flags flags() override {
    Options& options = model_flags_.options;
    const Flags own = {
        {"MODEL", "", "The .onnx file", stores(model_)},
        {"-o,--output-dir", "DIR", "Where to write; the current folder by default", stores(folder_)},
        {"--name", "NAME", "Of the files, the namespace and the C functions; by default from the model's file",
         stores(name_)},
        {"--c-api", "", "Also write NAME.h and NAME.cpp, for callers in C", sets(options.c_api)},
        {"--c-executor", "", "Like --c-api, and add NAME_run_on, which runs on the caller's threads",
         sets(options.c_executor)},
        {"--standalone", "", "Also copy the headers that the model needs, so that the folder builds by itself",
         sets(standalone_)},
        {"-q,--quiet", "", "Print no summary", sets(quiet_)},
    };
    const Flags for_builds = {
        {"--report", "FILE", "Also write what `inspect --json` prints", stores(report_)},
        {"--depfile", "FILE", "Also write a Make rule that lists the files that were read", stores(depfile_)},
        {"--depfile-target", "FILE", "The target of that rule; the header by default", stores(depfile_target_)},
    };
    return own + model_flags_.flags() + grouped("For build systems", for_builds);
  }

  Exit run() override {
    const Source source = load_source(model_);
    Options options = model_flags_.options_for(source);
    options.name = name_.value_or(model_identifier(model_.stem().string()));
    if (name_ && !can_name_model(*name_)) {
      fail("--name: {} cannot name a namespace and C functions; try {}", quoted_name(*name_), model_identifier(*name_));
    }
    options.c_api = options.c_api || options.c_executor;
    const Translation translation = translate_aloud(source, options);

    std::vector<FileToWrite> files;
    for (const GeneratedFile& file : translation.generated.files) {
      files.push_back({(folder_ / file.name).lexically_normal(), file.contents});
    }
    const std::vector<GeneratedFile> extras = extra_files(source, translation, files[0].path);
    std::vector<FileToWrite> all = files;
    for (const GeneratedFile& file : extras) all.push_back({file.name, file.contents});
    write_files(all);
    if (!quiet_) print_report(translation, options, files);
    return Exit::success;
  }

private:
  /// Those that the summary does not list. Their names are whole paths.
  std::vector<GeneratedFile> extra_files(const Source& source, const Translation& translation,
                                         const std::filesystem::path& header) const {
    std::vector<GeneratedFile> files;
    if (standalone_) files = standalone_files(translation.generated.files);
    for (GeneratedFile& file : files) file.name = folder_ / file.name;
    if (report_)
      files.push_back({*report_, json_text(report_json(translation.model, translation.generated), 2) + "\n"});
    if (depfile_) files.push_back({*depfile_, depfile(depfile_target_.value_or(header), source, model_flags_)});
    return files;
  }

  void print_report(const Translation& translation, const Options& options,
                    const std::vector<FileToWrite>& files) const {
    fmt::println("{}", coloured(Colour::bold, options.name));
    print_summary(translation);

    std::vector<std::vector<std::string>> rows;
    std::string sources = "main.cpp";
    for (const FileToWrite& file : files) {
      rows.push_back({file.path.string(), format_bytes(std::ssize(file.contents))});
      if (file.path.extension() == ".cpp") sources += " " + shell_word(file.path.string());
    }
    fmt::println("\n{}", coloured(Colour::bold, "Wrote"));
    print_table(rows, "<>");
    fmt::println("\n{}\n{}", coloured(Colour::bold, "Call with"), indented(join(translation.generated.usage, "\n"), 2));
    fmt::println("\n{}", coloured(Colour::bold, "Build with"));
    fmt::println("  c++ -std=c++17 -O2 -march=native -I {} {}{}", shell_word(folder_.string()),
                 standalone_ ? "" : "$(ingot config --cflags) ", sources);
  }

  std::filesystem::path model_;
  std::filesystem::path folder_ = ".";
  std::optional<std::string> name_;
  std::optional<std::string> report_;
  std::optional<std::string> depfile_;
  std::optional<std::string> depfile_target_;
  bool standalone_ = false;
  bool quiet_ = false;
  ModelFlags model_flags_;
};

} // namespace

std::unique_ptr<Subcommand> compile_command() { return std::make_unique<Compile>(); }

} // namespace ingot::cli
