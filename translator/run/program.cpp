#include "run/program.hpp"

#include <algorithm>
#include <fstream>

#include "emit/literals.hpp"
#include "emit/output_folder.hpp"
#include "emit/ram_limit.hpp"
#include "ir/evaluator.hpp"
#include "run/arguments.hpp"
#include "run/data/runs.hpp"
#include "run/data/tensors.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view main_opening = "#include \"ingot/harness/host.hpp\"\n";

std::string entry_of(const Options& options) {
  const std::string run = options.name + (options.c_executor ? "_run_on" : "_run");
  if (options.weights != WeightStorage::file) return text("entry<{}>", run);
  return text("entry_with_weights<{0}, {1}, {2}_weights, {2}_load_weights, {2}::weight_file_bytes>", run,
              options.c_executor ? 2 : 1, options.name);
}

std::string main_source(const std::vector<const Unit*>& units, int64_t threads) {
  std::string source(main_opening);
  if (threads > 1) source += "#include \"ingot/thread_pool.hpp\"\n";
  std::string entries;
  for (const Unit* unit : units) {
    for (const GeneratedFile& file : unit->generated.files) {
      if (file.name == unit->options.name + ".cpp") source += text("#include \"{}\"\n", file.name);
    }
    entries += text("      ingot::harness::{},\n", entry_of(unit->options));
  }
  source +=
      text("\nint main(int, char** arguments) {{\n  const ingot::harness::Entry models[] = {{\n{}  }};\n", entries);
  if (threads == 1) return source + "  ingot::harness::serve(models, arguments + 1, nullptr);\n}\n";
  return source + text("  ingot::ThreadPool pool({});\n  ingot::Executor executor = pool;\n", threads) +
         "  ingot::harness::serve(models, arguments + 1, &executor);\n}\n";
}

/// A folder for --keep may hold the user's files. The harness's own are known by an earlier harness-main.cpp.
void require_room(const fs::path& folder, const std::vector<const Unit*>& units) {
  const auto require = [](const fs::path& path, bool is_own) {
    require_unprotected(path);
    if (!is_own && holds_data(path))
      fail("will not replace {}: ingot did not write it; move it away, or give --keep another folder", path.string());
  };
  const fs::path main = folder / "harness-main.cpp";
  const bool was_kept = holds_data(main) && read_file(main).starts_with(main_opening);
  for (const char* const name : {"harness-main.cpp", "program", "program.exe", "request", "response", "board.ld"})
    require(folder / name, was_kept);
  for (const Unit* unit : units) {
    const std::string& name = unit->options.name;
    for (const char* const ending : {"-main.cpp", ".elf"}) require(folder / (name + ending), was_kept);
    for (const GeneratedFile& file : unit->generated.files)
      require(folder / file.name, is_generated_for(folder / file.name, name));
  }
}

template <class T> void append(std::string& request, const T& value) {
  request.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_inputs(std::string& request, const Arguments& block) {
  for (const Arguments::Item& item : block.items()) {
    if (item.layout.role != harness::Role::input) continue;
    append(request, uint64_t{item.initial.size()});
    request += item.initial;
  }
}

class Response {
public:
  explicit Response(const fs::path& file) : contents_(read_file(file)), rest_(contents_) {}

  std::string_view take(size_t bytes) {
    if (rest_.size() < bytes) throw RunError("the program's answer is cut short");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  std::string_view rest() const { return rest_; }

  template <class T> T take() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

private:
  std::string contents_;
  std::string_view rest_;
};

NamedTensors take_outputs(Response& response, const Arguments& arguments, const Board* board) {
  const auto status = Status(response.take<int64_t>());
  if (status != Status::ok) {
    const std::string_view layer = board == nullptr ? response.rest() : "";
    throw RunError(
        text("the model returned the status {}{}{}", status_name(status), layer.empty() ? "" : " in ", layer), status);
  }
  std::vector<std::string_view> written;
  for (const Arguments::Item& item : arguments.items()) {
    written.push_back(response.take(is_written_back(item.layout.role) ? item.layout.bytes : 0));
  }
  return arguments.outputs(written);
}

void take_costs(Response& response, const Board& board, const Unit& unit, uint64_t layer_count, Execution& execution) {
  const auto usage = response.take<harness::BoardUsage>();
  execution.costs = {instructions_in(board, usage.ticks), usage.flash_bytes,
                     ram_bytes(unit.generated) + usage.static_bytes + usage.stack_bytes, usage.stack_bytes};
  for (uint64_t i = 0; i < layer_count; ++i) {
    execution.layer_instructions.push_back(int64_t(double(response.take<uint64_t>()) / board.ticks_per_instruction));
  }
}

NamedTensors evaluate_run(const Model& model, const NamedTensors& inputs) {
  BoundInputs bound = bind_inputs(model, inputs);
  try {
    for (const SymbolPtr& size : model.sizes) {
      const int64_t value = bound.sizes.emplace(size->name, size->lower).first->second;
      if (value < size->lower || value > size->upper) {
        fail(Status::size_out_of_range, "{} is {}, outside {}..{}", size->name, value, size->lower, size->upper);
      }
    }
    std::vector<Tensor> values = evaluate(*model.graph, bound.tensors, bound.sizes);
    for (size_t i = 0; i < values.size(); ++i) {
      if (const Port& port = model.outputs[i]; port.is_cache) values[i] = recast(values[i], port.type, bound.sizes);
    }
    return name_outputs(model, values, bound.sizes);
  } catch (const StatusError& error) {
    throw RunError(text("{} (status {})", error.what(), status_name(error.status)), error.status);
  }
}

} // namespace

Unit make_unit(Model model, Options options, const ProgramSettings& settings) {
  options.c_api = true;
  options.c_executor = settings.threads > 1;
  if (settings.board != nullptr && options.goal != Goal::size) model.notes.emplace_back(speed_on_a_board);
  optimize(model, options);
  Generated generated = emit(model, options);
  return {std::move(options), std::move(model), std::move(generated)};
}

Command include_flags_of(const fs::path& folder, const Unit& unit) {
  Command flags{"-I" + folder.string()};
  for (const std::string& file : unit.options.custom_operator_files)
    flags.push_back("-I" + fs::absolute(file).parent_path().string());
  return flags;
}

Program::Program(std::vector<const Unit*> units, ProgramSettings settings)
    : units_(std::move(units)), settings_(std::move(settings)) {
  if (settings_.keep.empty()) temporary_ = std::make_unique<TemporaryFolder>();
  folder_ = temporary_ ? temporary_->path() : fs::absolute(settings_.keep);
  if (!temporary_) require_room(folder_, units_);

  const std::string source = main_source(units_, settings_.threads);
  std::vector<FileToWrite> files = {{folder_ / "harness-main.cpp", source}};
  std::vector<fs::path> sources = {files[0].path};
  for (const Unit* unit : units_) {
    for (const GeneratedFile& file : unit->generated.files) {
      files.push_back(file.at(folder_ / file.name));
      if (file.name.ends_with(".cpp") && file.name != unit->options.name + ".cpp") sources.push_back(files.back().path);
    }
  }
  write_files(files);
  if (settings_.board != nullptr) {
    if (settings_.threads > 1) fail("a board has one core; leave out --threads");
    if (units_[0]->options.weights == WeightStorage::file) fail("a board has no files; leave out --weights file");
    // An image for each, so that its size is the model's.
    for (const Unit* unit : units_)
      build_image(*settings_.board, settings_.toolchain, folder_, unit->options.name, unit->generated);
    return;
  }
  Toolchain toolchain = settings_.toolchain;
  if (settings_.threads > 1) toolchain.flags.emplace_back("-pthread");
  Command folders;
  for (const Unit* unit : units_) folders = folders + include_flags_of(folder_, *unit);
  program_ = folder_ / "program";
  // One that was kept must not pass for the new program.exe.
  fs::remove(program_);
  toolchain.build(sources, program_, folders);
  // Windows runs only what ends in .exe, which some of its compilers add and others do not.
  if (std::string magic(2, 0); std::ifstream(program_).read(magic.data(), 2) && magic == "MZ")
    fs::rename(program_, folder_ / "program.exe");
  if (!fs::exists(program_)) program_ += ".exe";
}

Program::~Program() = default;

Execution Program::run(const Unit& unit, const NamedTensors& inputs, double seconds) const {
  const Board* board = settings_.board;
  const std::vector<NamedTensors> blocks =
      split_runs(unit.model, inputs, seconds > 0 || board != nullptr ? Blocks::largest : Blocks::varied);
  const Arguments arguments(unit, blocks[0]);
  const uint64_t layer_count =
      unit.options.trace && (seconds > 0 || board != nullptr) ? unit.generated.report.layers.size() : 0;
  std::string request;
  append(request, harness::Request{uint64_t(std::ranges::find(units_, &unit) - units_.begin()),
                                   arguments.items().size(), seconds, layer_count, uint64_t(settings_.time_limit),
                                   uint64_t{unit.generated.report.notes_failures}, blocks.size() - 1,
                                   uint64_t{unit.model.streaming.has_value()}});
  for (const Arguments::Item& item : arguments.items()) {
    append(request, item.layout);
    request += item.initial;
  }
  const auto later_blocks = std::span(blocks).subspan(1);
  for (const NamedTensors& block : later_blocks) append_inputs(request, {unit, block, Arguments::Turn::later});
  write_file(folder_ / "request", request);

  const Command command = {program_.string(), (folder_ / "request").string(), (folder_ / "response").string()};
  const ProcessResult result = run_process(
      board != nullptr ? emulator_command(*board, folder_ / (unit.options.name + ".elf"), settings_.time_limit)
                       : settings_.toolchain.emulator + command);
  if (!result.failure.empty()) {
    throw RunError(
        text("the generated code {}{}{}", result.failure, result.output.empty() ? "" : ":\n", result.output));
  }

  Response response(folder_ / "response");
  std::vector<NamedTensors> runs{take_outputs(response, arguments, board)};
  if (take_outputs(response, arguments, board) != runs[0]) {
    throw RunError("a second run gave other outputs than the first, so it reads memory that it did not write");
  }
  for (const NamedTensors& block : later_blocks)
    runs.push_back(take_outputs(response, {unit, block, Arguments::Turn::later}, board));
  Execution execution;
  execution.outputs = join_runs(unit.model, inputs, std::move(runs));
  if (board != nullptr) {
    take_costs(response, *board, unit, layer_count, execution);
    if (layer_count > 0 && board->name == "cortex-m4" &&
        execution.costs.value().instructions <= most_followed_instructions)
      execution.layer_cycles = estimate_cycles(*board, folder_ / (unit.options.name + ".elf"), layer_count);
    return execution;
  }
  if (seconds > 0) execution.latency = response.take<harness::Latency>();
  for (uint64_t i = 0; i < layer_count; ++i) execution.layer_seconds.push_back(response.take<double>());
  return execution;
}

NamedTensors evaluate_model(const Model& model, const NamedTensors& inputs) {
  std::vector<NamedTensors> runs;
  NamedTensors state;
  for (NamedTensors& block : split_runs(model, inputs, Blocks::varied)) {
    for (const auto& [name, tensor] : state) block[name] = tensor;
    NamedTensors& outputs = runs.emplace_back(evaluate_run(model, block));
    for (const auto [input, output] : model.graph->carried) {
      const Port& next = model.outputs[output];
      state[model.inputs[input].name] = outputs.at(next.name);
      if (next.is_internal) outputs.erase(next.name);
    }
  }
  return join_runs(model, inputs, std::move(runs));
}

} // namespace ingot::translator
