#include "run/loaded_model.hpp"

#include "emit/literals.hpp"
#include "run/arguments.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace {

constexpr std::string_view library_source = R"(#include "ingot/harness/entry.hpp"
#include "net.cpp"

extern "C" __attribute__((visibility("default"))) int ingot_entry(void* const* arguments) {
  return ingot::harness::entry<net_run>(arguments);
}
)";

} // namespace

LoadedModel::LoadedModel(Model model, Options options, Toolchain toolchain) {
  options.name = "net";
  options.weights = WeightStorage::automatic;
  options.portable = false;
  options.dump = nullptr;
  options.max_ram.reset();
  unit_ = make_unit(std::move(model), std::move(options), {});

  const TemporaryFolder folder;
  const std::filesystem::path source = folder.path() / "library.cpp";
  const std::filesystem::path library = folder.path() / library_name("net", 0);
  write_file(source, library_source);
  for (const GeneratedFile& file : std::exchange(unit_.generated.files, {}))
    write_files({file.at(folder.path() / file.name)});
  // Hidden symbols keep the kernels of two models apart, and let a library be unloaded.
  toolchain.flags = toolchain.flags + Command{"-fPIC", "-fvisibility=hidden"};
  toolchain.build({source}, library, Command{"-shared"} + include_flags_of(folder.path(), unit_));

  try {
    library_ = load_library(library.string());
  } catch (const Error& error) {
    throw RunError(text("cannot load the generated code: {}", error.what()));
  }
  entry_ = reinterpret_cast<decltype(entry_)>(find_symbol(library_, "ingot_entry"));
  if (entry_ == nullptr) throw RunError("the compiler's flags hide the generated code's entry point");
}

NamedTensors LoadedModel::run(NamedTensors inputs, size_t outputs) {
  constexpr size_t alignment = 64;
  for (const auto& [name, tensor] : state_) inputs[name] = tensor;
  const Arguments arguments(unit_, inputs);
  memory_.resize(arguments.items().size());
  std::vector<void*> pointers;
  std::vector<std::string_view> written;
  for (const auto& [layout, initial] : arguments.items()) {
    std::vector<char>& memory = memory_[pointers.size()];
    memory.resize(layout.bytes + alignment);
    char* const start = memory.data() + -reinterpret_cast<uintptr_t>(memory.data()) % alignment;
    initial.copy(start, layout.bytes);
    pointers.push_back(start);
    written.emplace_back(start, layout.bytes);
  }
  const auto status = Status(entry_(pointers.data()));
  if (status != Status::ok) throw RunError("the model returned the status " + status_name(status), status);
  NamedTensors results = arguments.outputs(written, outputs);
  for (const auto& [output, input] : unit_.options.states) state_[input] = results.at(output);
  return results;
}

} // namespace ingot::translator
