#include "cli/depfile.hpp"
#include "cli/package.hpp"
#include "cli/standalone.hpp"
#include "emit/api/names.hpp"
#include "emit/output_folder.hpp"
#include "report/format.hpp"
#include "report/json.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"
#include "weights/model_tensors.hpp"
#include "weights/weight_file.hpp"

namespace ingot::cli {
namespace {

bool is_report(std::string_view contents) {
  return contents.starts_with("{") && contents.find("\"c_parameters\":") != std::string_view::npos;
}

/// A file at a path that `flag` gave may replace one of its kind.
void add_named(OutputFolder& folder, const FileToWrite& file, const char* flag,
               bool (*is_of_its_kind)(std::string_view)) {
  folder.add(file, holds_data(file.path) && is_of_its_kind(read_file(file.path)), text("give {} another path", flag));
}

/// This also reads the tensors that the translation had no use for.
void add_model_tensors(std::string& weight_file, const Source& source) {
  try {
    const std::string tensors = serialize(model_tensors(source));
    append_model_tensors(weight_file, tensors);
  } catch (const Error& error) {
    fail("{}; add --strip to write the weight file without the model's own tensors", error.what());
  }
}

class Compile : public Subcommand {
public:
  Help help() const override {
    return {"compile", "Translate a model into a C++ header", R"(Examples:
  ingot compile digits.onnx -o generated
  ingot compile bert.onnx -o generated --dim batch=1 --dim sequence=1..256
  ingot compile vad.onnx -o generated --c-api --shape input=1x576 --shape state=2x1x128 \
      --const sr=16000 --state stateN=state
  ingot compile wake_word.tflite -o libraries/wake_word --package arduino)"};
  }

  Flags flags() override {
    Options& options = model_flags_.options;
    const auto package = [this](const std::string& word) {
      platform_ = Platform(parse_choice(word, {"arduino", "zephyr", "esp-idf", "web"}));
    };
    const Flags own = {
        {"MODEL", "", "The .onnx or .tflite file", stores(model_)},
        {"-o,--output-dir", "DIR", "Where to write; the current folder by default", stores(folder_)},
        {"--name", "NAME", "Of the files, the namespace and the C functions; by default from the model's file",
         stores(name_)},
        {"--c-api", "", "Also write NAME.h and NAME.cpp, for callers in C", sets(options.c_api)},
        {"--c-executor", "", "Like --c-api, and add NAME_run_on, which runs on the caller's threads",
         sets(options.c_executor)},
        {"--standalone", "", "Also copy the headers that the model needs, so that the folder builds by itself",
         sets(standalone_)},
        {"--package", "arduino|zephyr|esp-idf|web",
         "Make the folder a library, a module, a component or an ES module; PlatformIO takes the first", package},
        {"--strip", "", "Leave the model's own tensors, which only `migrate` reads, out of the weight file",
         sets(strip_)},
        {"-q,--quiet", "", "Print no summary", sets(quiet_)},
    };
    const Flags for_builds = {
        {"--layers-source", "", "Also write NAME_layers.cpp, which the header calls if NAME_LINKS_LAYERS is defined",
         sets(options.layers_source)},
        {"--report", "FILE", "Also write what `inspect --json` prints", stores(report_)},
        {"--depfile", "FILE", "Also write a Make rule that lists the files that were read", stores(depfile_)},
        {"--depfile-target", "FILE", "The target of that rule; the header by default", stores(depfile_target_)},
    };
    return own + model_flags_.flags() + grouped("For build systems", for_builds);
  }

  Exit run() override {
    const Source source = load_source(model_, model_flags_.signature);
    Options options = model_flags_.options_for(source);
    if (platform_) suit_package(options);
    options.c_api = options.c_api || options.c_executor;
    options.name = name_.value_or(model_identifier(model_.stem().string(), options.c_api));
    if (name_ && !can_name_model(*name_, options.c_api)) {
      fail("--name: {} cannot name a namespace, a header and C functions; try {}", quoted_name(*name_),
           model_identifier(*name_, options.c_api));
    }
    if (strip_ && options.weights != WeightStorage::file) fail("--strip: only --weights file writes a file to strip");
    Translation translation = translate_aloud(source, options);
    for (GeneratedFile& file : translation.generated.files) {
      if (file.name == options.name + ".weights" && !strip_) add_model_tensors(file.contents, source);
    }

    const std::filesystem::path sources = platform_ ? folder_ / package_sources : folder_;
    OutputFolder folder(sources, options.name, translation.generated.files);
    const std::vector<FileToWrite> files = folder.files();

    const Bundling bundling{options.goal != Goal::size || options.portable || platform_ == Platform::web, !platform_};
    const std::vector<GeneratedFile> copies = standalone_ || platform_
                                                  ? standalone_files(translation.generated.files, bundling)
                                                  : std::vector<GeneratedFile>{};
    for (const GeneratedFile& copy : copies) {
      const std::filesystem::path path = sources / copy.name;
      const bool may_replace =
          holds_data(path) && (is_standalone_copy(sources, copy.name) || read_file(path) == copy.contents);
      folder.add({path, copy.contents}, may_replace, "choose another folder");
    }
    const std::vector<GeneratedFile> manifests =
        platform_ ? package_files(*platform_, options.name, translation) : std::vector<GeneratedFile>{};
    for (const GeneratedFile& file : manifests) {
      const std::filesystem::path path = folder_ / file.name;
      folder.add({path, file.contents}, holds_data(path) && is_package_file(read_file(path), options.name),
                 "give the package a folder of its own");
    }
    const std::string report =
        report_ ? json_text(report_json(translation.model, translation.generated), 2) + "\n" : "";
    if (report_) add_named(folder, {*report_, report}, "--report", is_report);
    const std::string rule =
        depfile_ ? depfile(depfile_target_.value_or(files[0].path.string()), source, model_flags_) : "";
    if (depfile_) add_named(folder, {*depfile_, rule}, "--depfile", is_depfile);

    const std::vector<std::filesystem::path> old_copies = stale_copies(sources, options.name, copies);
    const std::vector<std::filesystem::path> removed = folder.write();
    remove_copies(old_copies);
    if (!quiet_) print_report(translation, options, files, removed, old_copies.size());
    return Exit::success;
  }

private:
  void suit_package(Options& options) const {
    if (options.portable) fail("--portable is for desktops and phones, and --package for other targets; leave out one");
    if (options.weights == WeightStorage::file)
      fail("--package keeps the weights in the program; leave out --weights file");
    options.c_api = true;
    if (platform_ == Platform::web) return;
    if (!model_flags_.has_goal) options.goal = Goal::size;
    // These platforms build copies of the sources, where the assembler would not find a file of weights.
    if (options.weights == WeightStorage::automatic) options.weights = WeightStorage::header;
  }

  std::string build_line(const Options& options, const std::vector<FileToWrite>& files) const {
    if (platform_) return package_advice(*platform_, options.name, folder_.string());
    const bool is_firmware = options.goal == Goal::size && !options.portable;
    std::string sources = is_firmware && options.c_api ? "" : " main.cpp";
    for (const FileToWrite& file : files) {
      if (file.path.extension() == ".cpp") sources += " " + shell_word(file.path.string());
    }
    const char* compiler =
        is_firmware ? "arm-none-eabi-g++ -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c++17 -O2 -c"
                    : "c++ -std=c++17 -O2";
    return text("{} -I {}{}{}", compiler, shell_word(folder_.string()), standalone_ ? "" : " $(ingot config --cflags)",
                sources);
  }

  void print_report(const Translation& translation, const Options& options, const std::vector<FileToWrite>& files,
                    const std::vector<std::filesystem::path>& removed, size_t removed_copies) const {
    fmt::println("{}", coloured(Colour::bold, options.name));
    print_summary(translation);

    std::vector<std::vector<std::string>> rows;
    for (const FileToWrite& file : files) rows.push_back({file.path.string(), format_bytes(int64_t(file.size()))});
    fmt::println("\n{}", coloured(Colour::bold, "Wrote"));
    print_table(rows, "<>");
    if (!removed.empty() || removed_copies > 0)
      fmt::println("\n{}", coloured(Colour::bold, "Removed, from an earlier translation"));
    for (const std::filesystem::path& path : removed) fmt::println("  {}", path.string());
    if (removed_copies > 0) fmt::println("  {} files that --standalone had copied", removed_copies);
    std::vector<std::string> usage = translation.generated.usage;
    if (options.c_api && options.goal == Goal::size) usage = translation.generated.c_usage.lines();
    if (platform_ == Platform::web) {
      usage = {text("import {{ load }} from \"./{}.js\";", options.name), "", "const model = await load();",
               text("const outputs = model.run(inputs);  // {}.d.ts has their types", options.name)};
    }
    fmt::println("\n{}\n{}", coloured(Colour::bold, "Call with"), indented(join(usage, "\n"), 2));
    fmt::println("\n{}\n  {}", coloured(Colour::bold, "Build with"), build_line(options, files));
  }

  std::filesystem::path model_;
  std::filesystem::path folder_ = ".";
  std::optional<Platform> platform_;
  std::optional<std::string> name_;
  std::optional<std::string> report_;
  std::optional<std::string> depfile_;
  std::optional<std::string> depfile_target_;
  bool standalone_ = false;
  bool strip_ = false;
  bool quiet_ = false;
  ModelFlags model_flags_;
};

} // namespace

std::unique_ptr<Subcommand> compile_command() { return std::make_unique<Compile>(); }

} // namespace ingot::cli
