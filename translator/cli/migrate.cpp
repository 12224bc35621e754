#include "cli/model_flags.hpp"
#include "emit/output_folder.hpp"
#include "report/format.hpp"
#include "report/terminal.hpp"
#include "run/supervisor.hpp"
#include "weights/migration/migration.hpp"
#include "weights/weight_file.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

class Migrate : public Subcommand {
public:
  Help help() const override {
    return {"migrate", "Convert a stored weight file for the code of this release", R"(Examples:
  ingot migrate stored.weights digits.onnx -o digits.weights
  ingot migrate stored.weights bert.onnx --dim sequence=1..256 -o bert.weights --old-ingot ~/ingot-0.1.0/bin/ingot)"};
  }

  Flags flags() override {
    const Flags own = {
        {"OLD", "", "The stored weight file, which is left as it is", stores(old_)},
        {"MODEL", "", "The .onnx file that the program is built from; its weights may be others", stores(model_)},
        {"-o,--output-file", "FILE", "The weight file to write", stores(output_)},
        {"--old-ingot", "PATH", "The release that wrote OLD, for a file of release 0.1.0 or a stripped one",
         stores(old_ingot_)},
        {"--strip", "", "Leave out the model's own tensors, which only a later migration reads", sets(strip_)},
    };
    return own + recorded(model_flags_.flags());
  }

  Exit run() override {
    if (!output_) fail("give the file to write, with -o NEW.weights");
    supervise();
    const Source source = load_source(model_, model_flags_.signature);
    Options options = model_flags_.options_for(source);
    if (options.weights != WeightStorage::automatic && options.weights != WeightStorage::file)
      fail("--weights: only `file` has a weight file to migrate");
    options.weights = WeightStorage::file;
    options.dump = nullptr;
    protect(old_, "the file to migrate");
    if (old_ingot_) protect(*old_ingot_, "the old translator");
    require_unprotected(*output_);
    if (holds_data(*output_) && !is_weight_file(read_file(*output_)))
      fail("will not replace {}: it is not a weight file; give -o another path", output_->string());

    const std::string stored = read_file(old_);
    Migration migration = migrated(stored, source, options);
    if (!strip_ && !migration.model_tensors.empty()) append_model_tensors(migration.file, migration.model_tensors);
    write_file(*output_, migration.file);
    if (migration.recovered_filters > 0) {
      print_note(text("the filters of {} convolution{} were recovered from Winograd's transform, to within rounding",
                      migration.recovered_filters, migration.recovered_filters == 1 ? "" : "s"));
    }
    fmt::println("Wrote {} ({})", printable(output_->string()), format_bytes(std::ssize(migration.file)));
    return Exit::success;
  }

private:
  /// Also keeps the words, for the old translator.
  Flags recorded(Flags flags) {
    for (Flag& flag : flags) {
      if (flag.names == "--weights" || flag.names == "--dump-passes") continue;
      flag.take = [this, inner = flag](const std::string& value) {
        inner.take(value);
        words_.push_back(inner.value.empty() ? inner.names : inner.names + "=" + value);
      };
    }
    return flags;
  }

  Migration migrated(std::string_view stored, const Source& source, const Options& options) const {
    const Progress progress("Migrating");
    const uint64_t fingerprint = NewTranslation(source, options).fingerprint();
    std::optional<OldTranslator> old_translator;
    if (old_ingot_) old_translator.emplace(*old_ingot_, words_);
    try {
      return migrate(stored, fingerprint, source, options, old_translator);
    } catch (const Error& error) {
      fail("cannot migrate {}: {}", old_.string(), error.what());
    }
  }

  fs::path old_;
  fs::path model_;
  std::optional<fs::path> output_;
  std::optional<std::string> old_ingot_;
  bool strip_ = false;
  ModelFlags model_flags_;
  std::vector<std::string> words_;
};

} // namespace

std::unique_ptr<Subcommand> migrate_command() { return std::make_unique<Migrate>(); }

} // namespace ingot::cli
